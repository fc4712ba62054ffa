"""Reading lists of tasks: Markdown, and the issues that `gh` prints."""

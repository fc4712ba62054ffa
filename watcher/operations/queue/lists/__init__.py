"""Reading lists of tasks: Markdown, TOML, and the issues that `gh` prints."""

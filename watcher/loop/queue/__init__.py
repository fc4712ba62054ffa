"""Starting tasks, and moving them on."""

"""Starting, following and ending jobs."""

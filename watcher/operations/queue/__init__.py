"""Tasks: jobs that the watcher dispatches when their turn comes."""

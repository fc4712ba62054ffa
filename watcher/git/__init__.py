"""Reading git repositories and their work trees."""

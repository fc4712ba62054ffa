"""What `--require` can ask for, and how it is verified."""

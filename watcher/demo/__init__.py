"""A self-contained tour on a private tmux server."""

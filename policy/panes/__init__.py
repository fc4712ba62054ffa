"""What a pane shows, who runs in it, and when its turns end."""

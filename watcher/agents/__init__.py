"""What an agent in a pane is doing: its profile, its screen and its own records."""

"""What can be done to a pane, with or without a job."""

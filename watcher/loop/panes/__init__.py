"""Following every agent's pane, with or without a job."""

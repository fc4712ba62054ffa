"""What is done about a held job: wait, nudge the agent, or call a person."""

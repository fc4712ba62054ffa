"""Tasks: their steps, and which one starts where."""

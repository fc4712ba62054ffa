"""The decision log, and what is learned from it."""

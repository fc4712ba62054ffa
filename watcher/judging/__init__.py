"""One look at an attempt, shared by the loop and the operations."""

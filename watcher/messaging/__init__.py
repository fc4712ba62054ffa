"""Events in and notifications out."""

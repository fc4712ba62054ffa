"""The project's file: proposing one, and trusting it."""

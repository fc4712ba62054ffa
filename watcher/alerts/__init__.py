"""Alerts: which events deserve one, what it says, and where it goes."""

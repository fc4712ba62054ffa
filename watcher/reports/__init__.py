"""Sealing a report, and reading its seal."""

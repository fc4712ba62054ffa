"""Multiplexers, and the processes in their panes."""

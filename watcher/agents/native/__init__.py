"""Readers of the records that agents keep of themselves, one module per agent."""

"""Pure rules over frozen values: no I/O, clock or logging."""

"""Reading an agent's state from its screen, by the rules of its profile."""

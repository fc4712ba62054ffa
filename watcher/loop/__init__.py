"""The watcher's tick: observe, drain, decide, act."""

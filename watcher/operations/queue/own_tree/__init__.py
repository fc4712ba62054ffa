"""The slow steps of a task that has a work tree of its own, by the stage of its life."""

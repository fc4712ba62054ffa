"""Setting up, checking and tidying an installation."""

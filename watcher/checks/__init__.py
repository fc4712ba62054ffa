"""What `--require` can ask for, and how it is verified."""

PROJECT_FILE = ".panewatch.toml"
CHECK_VARIABLE = "MAM_CHECK"
"""Set for every command that we run, so that it cannot pass for a person's."""

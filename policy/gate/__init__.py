"""The six conditions, and the evidence that they are judged on."""

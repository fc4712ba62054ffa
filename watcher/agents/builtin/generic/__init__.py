"""Any program that says its state in its terminal title."""

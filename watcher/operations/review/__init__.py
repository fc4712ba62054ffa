"""Looking back at what the gate decided."""

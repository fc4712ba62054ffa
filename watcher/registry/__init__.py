"""What is stored: job records, their one writer, keys, logs and work folders."""

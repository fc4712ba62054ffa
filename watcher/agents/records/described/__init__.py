"""The one reader of every record that a profile describes as data, in `records.log`."""

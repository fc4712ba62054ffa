"""What an operator or a worker can do, shared by every front end."""

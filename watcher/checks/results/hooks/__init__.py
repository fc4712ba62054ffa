"""Code that runs inside a project's test runner. It is copied there, and imports nothing of ours."""

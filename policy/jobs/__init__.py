"""The job's record, and every change that a request makes to it."""

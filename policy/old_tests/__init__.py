"""Rules for running a job's source against the tests that it started with. Paths count from the work tree's top."""

"""Following each job: judging it, running its checks, nudging its agent and completing it."""

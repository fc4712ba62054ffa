"""What the loop itself needs: settings, its log, background calls, and when to tick."""

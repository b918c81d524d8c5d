"""Charts, in one theme."""

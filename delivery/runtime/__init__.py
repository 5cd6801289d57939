"""The attempt runner and the monitor."""

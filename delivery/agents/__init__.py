"""The coding agents, one driver a file, all giving the same events."""

"""Channels, mail, the board and records. Without the ORM: a host's hook asks for mail after every tool call."""

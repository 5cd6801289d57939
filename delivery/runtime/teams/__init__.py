"""Managed teams: the members are tasks, and the channel's board and mail say who takes a turn."""

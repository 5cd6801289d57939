"""What stands between a caller and a screen: the history, the emergency stop, and a person's approval."""

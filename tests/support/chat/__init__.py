"""Stand-ins for the two chat services, which tests never reach."""

"""What an agent is told: log digests, masking and prompts. Pure."""

"""WhatsApp and Slack: what the user does with accounts, and what a bridge does with their messages."""

"""WhatsApp and Slack as a front end: one bridge an account, and a thin transport for each service."""

"""Attempts on other machines. Temporal queues and watches them; git carries their content."""

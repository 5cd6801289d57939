"""Notifications: what is announced, the outbox that holds it, and the senders that carry it."""

"""Letting an agent work in the user's own folder: what it may not touch, and the way back."""

"""Direct runs: an agent at work in the user's own folder, with no task and no pull request."""

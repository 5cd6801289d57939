"""Where code from a worktree runs."""

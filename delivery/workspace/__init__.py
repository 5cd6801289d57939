"""Worktrees, tmux, the sandbox and processes."""

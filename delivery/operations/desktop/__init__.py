"""The desktop's operations, for `computer-use-agent` and for people."""

"""Turn a prompt into a merge-ready pull request."""

__version__ = "0.2.0"

"""The tools that a role works with: code search and intelligence, and outside MCP servers."""

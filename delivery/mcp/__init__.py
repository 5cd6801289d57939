"""The MCP front end: it serves the tools of `operations.tools`, each call in a process of its own."""

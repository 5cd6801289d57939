"""The programs that `delivery install` adds skills and an MCP entry to. One file a host."""

"""How our hooks, plugin and MCP server know that we started the agent, with copies of the user's settings."""

MARK = "DELIVERY_MANAGED"
MARKS = (MARK, "DELIVERY_TASK_ID")

"""Every tool. Merging, accepting and approving are a person's acts, and are never listed here."""

from delivery.operations.tools import runs, tasks, whatsapp
from delivery.operations.tools.tool import Tool

TOOLS = (
    Tool(tasks.delivery_spawn),
    Tool(tasks.delivery_status, read_only=True),
    Tool(tasks.delivery_show, read_only=True),
    Tool(tasks.delivery_logs, read_only=True),
    Tool(tasks.delivery_diff, read_only=True),
    Tool(tasks.delivery_wait, read_only=True),
    Tool(tasks.delivery_redirect),
    Tool(tasks.delivery_retry),
    Tool(tasks.delivery_kill),
    Tool(tasks.delivery_cleanup),
    Tool(tasks.delivery_stats, read_only=True),
    Tool(tasks.delivery_doctor, read_only=True),
    Tool(runs.delivery_plan, read_only=True),
    Tool(runs.delivery_exec),
    Tool(runs.delivery_undo),
    Tool(runs.delivery_conversations, read_only=True),
    Tool(runs.claude_plan, read_only=True),
    Tool(runs.claude_exec),
    Tool(runs.claude_teams),
    *whatsapp.TOOLS,
)

"""`delivery hook HOST PID`: what a host's hooks and OpenCode's plugin call, with an event on standard input.

It never fails, and for a session that is in no channel it ends before anything heavy is imported.
"""

import json
import sys
from typing import Any

from delivery.core import sizes
from delivery.core.errors import complaint
from delivery.hosts import sessions

# Claude Code's names, Gemini's and our plugin's.
_KINDS = {
    "SessionStart": "start",
    "SessionEnd": "end",
    "Notification": "idle",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "tool",
    "Stop": "stop",
    "BeforeAgent": "prompt",
    "BeforeTool": "tool",
    "AfterAgent": "stop",
    "Typed": "typed",
    "Waiting": "wait",
}


def handle(host: str, pid: str) -> None:
    if host == "server" and pid.isdecimal():  # no host, but what our server leaves behind
        from delivery.operations import linking

        linking.end_with(int(pid))
        return
    try:
        # The plugin keeps the pipe open, to answer on.
        read = sys.stdin.buffer.readline if host == "opencode" else sys.stdin.buffer.read
        event = json.loads(read(sizes.REQUEST.most))
        kind, session = _KINDS[event["hook_event_name"]], str(event["session_id"])
        model = event["model"] if isinstance(event.get("model"), str) else ""
        process = int(pid)
    except (ValueError, LookupError, TypeError):
        return
    try:
        _handle(sessions.Session(host, session, True, model), process, kind, event)
    except Exception as error:
        cause = complaint(error)
        print(json.dumps({"systemMessage": f"delivery could not look for this session's mail: {cause}"}))


def _handle(session: sessions.Session, pid: int, kind: str, event: dict[str, Any]) -> None:
    if kind == "tool":
        sessions.announce(pid, session)
    link = sessions.link_of(session.host, session.id)
    if not link and kind == "start" and event.get("source") == "clear":
        link = next((each for each in sessions.links() if each.cleared_in == pid), None)
    if link:
        from delivery.operations import pushing

        pushing.follow(link, session, pid, kind, event)

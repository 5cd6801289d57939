"""Which operations the page may call and follow, and how a request becomes their arguments."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from typing import Any

from pydantic import ValidationError, validate_call

from delivery.core.errors import UsageError
from delivery.operations import console_state

# Each is one read or one transaction, and runs in a thread of the server.
BRIEF = {
    *("console_state.add_project", "console_state.forget_project", "choices.agents", "stats.stats"),
    *("overview.finished", "log_pages.earlier", "patches.files", "undoing.restore_points"),
    *("conversations.answer", "conversations.stop", "conversations.rename", "conversations.delete"),
    *("channels.create", "channels.archive", "channels.resume", "channels.channel_kick"),
    *("mail.mail_send", "mail.mail_receive", "mail.retry"),
    *("board.board_show", "board.board_add", "board.board_assign", "board.board_review", "board.accept"),
    *("board.board_unblock", "board.board_cancel"),
    *("records.record_search", "records.record_add", "records.delete"),
    *("roles.roles", "templates.listed", "templates.save", "templates.delete"),
    *("integrations.hosts", "integrations.servers", "linking.invite"),
}
# These start agents or work in git. Each gets a process of its own, which outlives the server.
DETACHED = {
    *("spawning.spawn", "steering.redirect", "steering.retry", "steering.kill", "upkeep.cleanup"),
    *("merging.merge", "steering.accept", "steering.review", "halting.stop", "halting.resume"),
    *("chatting.send", "chatting.make_task", "undoing.undo", "board.spawn", "doctor.doctor"),
    *("upkeep.monitor", "installing.install", "integrations.try_server"),
}
_checked = validate_call(config={"arbitrary_types_allowed": True})
FEEDS = {
    "projects": "feeds.Projects",
    "tasks": "feeds.Tasks",
    "task": "feeds.Task",
    "log": "feeds.Log",
    "chats": "chatting.Chats",
    "chat": "chatting.Chat",
    "team": "team_feed.Team",
}


def call(
    name: str, project: str, arguments: Mapping[str, Any], began: Callable[[object], None] | None = None
) -> Any:
    """Who calls, and in which project, is for the server to say, whatever the arguments hold."""

    def operator() -> object:
        from delivery.operations import channels

        return channels.operator(console_state.project_named(project).root)

    fixed: dict[str, Callable[[], object]] = {
        "where": lambda: console_state.project_named(project),
        "repo": lambda: console_state.project_named(project).root,
        "caller": operator,
        "limited": lambda: False,
        "began": lambda: began,
    }
    function, parameters = _find(name)
    try:
        return function(**{**arguments, **{key: make() for key, make in fixed.items() if key in parameters}})
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.") from None


@cache
def _find(name: str) -> tuple[Callable[..., Any], frozenset[str]]:
    module, attribute = name.split(".")
    found = getattr(import_module(f"delivery.operations.{module}"), attribute)
    checked = found if inspect.isclass(found) else _checked(found)
    return checked, frozenset(inspect.signature(found).parameters)

"""A channel as its operator follows it."""

from delivery.operations import board, channels, mail, overview
from delivery.operations.feeds import StoreFeed
from delivery.runtime.project import Project
from delivery.store import listing


class Team(StoreFeed):
    """Every channel, and the board and latest mail of one: by default the newest that is open."""

    def __init__(self, where: Project, channel: str | None = None, messages: int = 100) -> None:
        super().__init__(where)
        self._caller, self._name, self._messages = channels.operator(where.root), channel, messages

    def read(self) -> object:
        caller, database = self._caller, self.where.database
        every = channels.channels(caller, archived=True)
        every.sort(key=lambda each: (bool(each.archived_at), -each.created_at))
        common = {"channels": every, "records": listing.records_version(database)}
        if not (shown := next((each for each in every if self._name in (None, each.name)), None)):
            return common
        # A managed member is a task, which knows better than the channel what it is doing.
        seats = listing.seats(database, shown.name)
        tasks = {role: overview.line(self.where, name) for role, name in seats.items()}
        self.shown = list(tasks.values())
        return common | {
            "channel": shown,
            "task": shown.name if seats else None,
            "tasks": tasks,
            "board": board.board_list(caller, True, shown.name),
            "mail": mail.mail_history(caller, self._messages, None, shown.name),
        }

"""What an agent is told in a direct run, and what a conversation tells whoever takes it over."""

from collections.abc import Sequence

from delivery.runtime.direct.entries import Asked, Ended, Mode

_EDITING = (
    "You are editing the user's own folder in place, and you may now change files, whatever an earlier turn"
    " said. Keep their uncommitted work. Git's own files are read-only: do not stage, commit or stash."
    " End with a short summary of what you did."
)
INSTRUCTIONS = {
    Mode.PLAN: "This turn is read-only: look at the files, and change nothing. Put the whole of your answer"
    " or plan in your last message.",
    Mode.EXEC: _EDITING,
    Mode.TEAMS: f"{_EDITING} Split the work among a team of agents where parts can go on side by side, and"
    " wait for all of them before you end.",
}
_LONGEST_RECAP = 200_000


def recap(exchanges: Sequence[tuple[Asked, Ended]]) -> str:
    """The requests and the answers, without the tool calls. If it is too long, the middle goes."""
    turns = [
        f"<user>\n{asked.task}\n</user>\n<agent>\n{ended.text or '(no answer)'}\n</agent>"
        for asked, ended in exchanges
    ]
    while len(turns) > 2 and sum(map(len, turns)) > _LONGEST_RECAP:
        del turns[1]
    return "\n".join(["<earlier_conversation>", *turns, "</earlier_conversation>"])


def with_recap(task: str, exchanges: Sequence[tuple[Asked, Ended]]) -> str:
    """For an agent that does not remember the conversation."""
    return f"{recap(exchanges)}\n\n{task}" if exchanges else task


def handover(exchanges: Sequence[tuple[Asked, Ended]], addition: str | None) -> str:
    """A task's prompt. Its first line becomes the title."""
    return (
        f"{addition or exchanges[0][0].task}\n\nThis was worked out in the conversation below. Carry out what it"
        f" arrived at; where its turns disagree, the later one holds.\n\n{recap(exchanges)}"
    )

"""Following a linked member's session: noting what it does, and bringing it its mail.

A hook's answer can come to nothing: another hook may refuse the prompt, or the user may interrupt. So its
mail stays in flight until the session's next event shows that the model has run.
"""

import json
import select
import sys
import threading
from typing import Any

from delivery.hosts.sessions import Link, Session
from delivery.operations import channels, linking, mail
from delivery.operations.channels import Caller

_SIZE = 9000  # Claude Code moves a hook's text of over 10,000 characters to a file
_NOT_TYPED = "<task-notification>"  # how Claude Code prompts itself when background work ends
_TURN_SECONDS = 3600
_ANSWER_SECONDS = 30


def follow(link: Link, session: Session, pid: int, kind: str, event: dict[str, Any]) -> None:
    if not (member := linking.member_at(link)):
        return
    prompt = str(event.get("prompt") or "")
    if kind == "prompt" and link.claim and link.pushed.strip() in prompt:
        return  # Gemini makes a prompt of what kept it from stopping
    if link.claim and kind in ("tool", "stop"):
        mail.confirm(member, link.claim)
    elif link.claim:
        mail.release(member, link.claim, "The turn was cut short.")
    if link.session != session.id:
        _carry_over(link, member, session)
    link = Link(session.host, session.id, link.repo, pid, hooked=True)
    if kind in ("prompt", "typed") and not prompt.startswith(_NOT_TYPED):
        mail.heard_from_user(member)
    claim = None
    if kind in ("prompt", "stop") and (
        claim := mail.claim(member, size=_SIZE, lease=_TURN_SECONDS, held=False)
    ):
        link = link._replace(claim=claim.token, pushed=claim.text)
    if kind == "end":
        link = link._replace(pid=0, cleared_in=pid if event.get("reason") == "clear" else 0)
    link.save()
    busy = claim or kind in ("prompt", "typed", "tool")
    activity = linking.ENDED if kind == "end" else linking.WORKING if busy else linking.IDLE
    channels.report(member, activity, model=session.model)
    if claim and kind == "stop":
        _say({"decision": "block", "reason": claim.text})
    elif claim:
        _add_context(event["hook_event_name"], claim.text)
    elif kind == "wait":
        _offer_when_there_is_mail(member)


def _carry_over(link: Link, member: Caller, session: Session) -> None:
    """/clear gives the same terminal a new session, which goes on as the same member."""
    channels.bind(member, host=session.host, session=session.id)
    link._replace(cleared_in=0).save()
    where = channels.channel_status(member)
    text = (
        f"You are {where.you} in the delivery channel {where.name}; channel_handoff tells you what it is at."
    )
    _add_context("SessionStart", text)


def _offer_when_there_is_mail(member: Caller) -> None:
    """The plugin answers `taken`, or why not. It closes the pipe once the session is busy or gone."""

    def hear() -> None:
        select.select([sys.stdin], [], [])
        member.gone.set()

    threading.Thread(target=hear, daemon=True).start()
    while not member.gone.is_set():
        if claim := mail.claim(member, wait=mail.LONGEST_WAIT):
            _say({"mail": claim.text})
            heard = member.gone.wait(_ANSWER_SECONDS)
            answer = sys.stdin.readline().strip() if heard else "OpenCode did not take it in time."
            if answer == "taken":
                mail.confirm(member, claim.token)
                channels.report(member, linking.WORKING)
            else:
                mail.release(member, claim.token, answer, tried=bool(answer))
            return


def _add_context(event: str, text: str) -> None:
    _say({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})


def _say(answer: dict[str, Any]) -> None:
    print(json.dumps(answer), flush=True)

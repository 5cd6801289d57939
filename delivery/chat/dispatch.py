"""Moving an account's messages on: reading each, queueing it, and starting its worker when its turn comes."""

import subprocess
import time
from functools import cache, partial

from delivery.chat import commands, worker
from delivery.chat.wording import phrase, slash
from delivery.operations.messaging import connection, following, inbox, replies
from delivery.operations.messaging.accounts import Account
from delivery.operations.messaging.inbox import Received, Step
from delivery.operations.messaging.receiving import OPENCODE

_SECONDS_TO_LISTEN = 10  # an OpenCode session that was just bound needs a moment


def move_on(account: Account) -> None:
    if not (messages := inbox.unfinished(account)):
        return
    for message in messages:
        if message.step == Step.NEW:
            _read(message, connection.find(account.service, account.name))
        elif message.step == Step.CANCELLED:
            inbox.settle(message, phrase("interrupted" if message.verb == "interrupted" else "cancelled"))
        elif message.step == Step.QUEUED and _is_shut_out(message):
            inbox.settle(message, phrase("closed"), only_if=Step.QUEUED)
    if any(each.step == Step.TAKEN for each in messages):
        inbox.give_up_on_the_dead()
    for lane in {each.lane for each in inbox.unfinished(account) if each.step == Step.QUEUED}:
        if not lane.startswith(OPENCODE):
            _start(account, lane)


def _read(message: Received, account: Account) -> None:
    if message.verb:
        early = message.verb == "paired" and not account.receiving_since
        return inbox.settle(message, phrase("paired_early" if early else message.verb))
    verb, text = commands.parse(message.text, cache(partial(worker.task_ids, account)))
    if verb == "help":
        return inbox.settle(message, phrase("help", slash(account)))
    if verb in commands.MISTAKES:
        return inbox.settle(message, phrase(verb, slash(account) * (verb == "mistyped") + text))
    if verb == commands.PROMPT and (task := following.answered_by(message)):
        verb, text = "redirect", f"{task} {text}"
    if verb == "stop":
        return inbox.settle(
            message, phrase("stopping" if inbox.interrupt(message, commands.TURNS) else "nothing_runs")
        )
    if verb not in commands.TURNS:  # commands don't wait for a turn, but for each other
        lane = f"commands {account.id} {message.chat}"
    elif verb == commands.PROMPT and account.conversation.startswith(OPENCODE):
        lane = account.conversation
    else:  # only one run at a time may change a folder
        lane = f"folder {account.workdir}"
    if (ahead := inbox.queue(message, verb, text, lane)) and verb in commands.TURNS:
        replies.say(message, phrase("queued", ahead))
    return None


def _is_shut_out(message: Received) -> bool:
    waited = time.time() - message.created_at > _SECONDS_TO_LISTEN
    return waited and message.lane.startswith(OPENCODE) and not inbox.is_listening(message.lane)


def _start(account: Account, lane: str) -> None:
    with inbox.taking(lane, account) as taken:
        if taken:
            # Operations take signals and end their process's descendants, so each gets its own.
            subprocess.Popen(
                [*connection.command("worker", account), str(taken.message.id)],
                env=connection.environment_of(account),
                stdin=subprocess.DEVNULL,
                pass_fds=[taken.lock],
                start_new_session=True,
            )

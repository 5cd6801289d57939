"""The one chat that hears of a task."""

from dataclasses import asdict, replace

from delivery.runtime.notices.sender import Route, Source
from delivery.runtime.notices.session_keys import Chat, chat_of
from delivery.runtime.settings import Settings

# Any other channel is OpenClaw's, which has a whatsapp and a slack of its own.
OWN_CHANNELS = {"delivery-whatsapp": "whatsapp", "delivery-slack": "slack"}


def chat_route(source: Source, settings: Settings) -> Route | None:
    if not (chat := _chat(source, settings)):
        return None
    thread = f" thread {chat.thread}" if chat.thread else ""
    return Route("chat", f"{chat.channel} {chat.target}{thread}", asdict(chat))


def _chat(source: Source, settings: Settings) -> Chat | None:
    """The task's own target, then its session's chat, then the project's. No two are mixed."""
    session = chat_of(source.source_session_key)
    if target := source.notify_target:
        channel = (source.notify_channel or (session.channel if session else settings.notify_channel)).lower()
        chat = Chat(channel, target)
        if session and (session.channel, session.target) == (channel, target.removeprefix(f"{channel}:")):
            chat = session  # which knows the thread too
    elif session:
        chat = session
    elif settings.notify_target:
        chat = Chat(settings.notify_channel, settings.notify_target)
    else:
        return None
    usual = settings.notify_account if chat.channel == settings.notify_channel else ""
    own = source.notify_account if (source.notify_channel or chat.channel).lower() == chat.channel else None
    return replace(chat, account=own or chat.account or usual)

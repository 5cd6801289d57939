"""Slack, through slack-sdk's Socket Mode."""

import html
import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.http_retry.builtin_handlers import RateLimitErrorRetryHandler
from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse

from delivery.chat.wording import phrase
from delivery.operations.messaging import admission, connection, logins
from delivery.operations.messaging.accounts import Account
from delivery.operations.messaging.admission import Incoming
from delivery.operations.messaging.connection import Standing

_LOGGED_OUT = ("invalid_auth", "token_revoked", "token_expired", "account_inactive", "not_authed")
_TYPED = (None, "thread_broadcast", "file_share")  # the subtypes of a message that a person wrote
_LINK = re.compile(r"<((?:https?|mailto|tel):[^|>]*)(?:\|([^>]*))?>")

_CHANNEL = re.compile(r"<#\w+\|([^<>]+)>")
_EVERYONE = re.compile(r"<!(here|channel|everyone)(?:\|[^<>]*)?>")


class Client:
    def __init__(self, account: Account) -> None:
        logging.getLogger("slack_sdk").setLevel(logging.ERROR)
        self._account, tokens = account, logins.slack_tokens(account)
        self._web = WebClient(tokens.bot, tokens.api_url, retry_handlers=[RateLimitErrorRetryHandler()])
        # One worker keeps messages in order. Its own reconnecting would hide a revoked token from us.
        self._socket = SocketModeClient(
            tokens.app, web_client=self._web, auto_reconnect_enabled=False, concurrency=1, ping_interval=3
        )
        self._socket.socket_mode_request_listeners.append(self._on_request)

    def listen(self) -> None:
        while True:
            with self._asking():
                self._web.auth_test()
                self._socket.connect_to_new_endpoint()
            if not self._socket.is_connected():
                raise ConnectionError("Slack's socket did not open")
            connection.connected(self._account, self._account.identity)
            time.sleep(1)
            while self._socket.is_connected():
                time.sleep(0.5)
            connection.dropped(self._account, "The connection dropped.")

    def send(self, chat: str, thread: str, text: str) -> None:
        self._post(chat, thread, html.escape(text, quote=False))  # so that <!channel> rings nobody

    def _post(self, chat: str, thread: str, escaped: str) -> str:
        with self._asking():
            posted = self._web.chat_postMessage(
                channel=chat, thread_ts=thread or None, text=escaped, unfurl_links=False, unfurl_media=False
            )
        return str(posted["ts"])

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except SlackApiError as error:
            if (code := error.response.get("error")) in _LOGGED_OUT:
                connection.dropped(self._account, f"Slack answers {code}", Standing.LOGGED_OUT)
            raise ConnectionError(f"Slack answers {code}") from None

    def _on_request(self, _: object, request: SocketModeRequest) -> None:
        """Slack delivers again what is not acknowledged, so that comes last."""
        event, complaint = request.payload.get("event", {}), ""
        if request.type == "slash_commands":
            complaint = self._on_command(request.payload)
        elif event.get("type") in ("message", "app_mention"):
            self._on_message(event)
        elif event.get("type") == "app_uninstalled" or event.get("tokens", {}).get("bot"):
            connection.dropped(self._account, "its token was revoked", Standing.LOGGED_OUT)
        answer = {"text": complaint} if complaint else None
        self._socket.send_socket_mode_response(SocketModeResponse(request.envelope_id, answer))

    def _on_message(self, event: dict[str, Any]) -> None:
        me, text, user = self._account.identity, event.get("text") or "", event.get("user", "")
        if event.get("bot_id") or user in ("", me) or event.get("subtype") not in _TYPED or "edited" in event:
            return
        words, mentions = re.subn(rf"<@{me}(?:\|[^>]*)?>[:,]? ?", "", text)
        addressed = bool(mentions) or event.get("channel_type") == "im"
        if not addressed and ("thread_ts" not in event or text.startswith("<@")):
            return
        incoming = Incoming(
            key=f"{event['channel']} {event['ts']}",  # a mention comes as two events
            chat=event["channel"],
            addresses=(user,),
            text=_as_typed(words),
            sent_at=float(event["ts"]),
            thread=event.get("thread_ts") or event["ts"],
            quoted="\n".join(
                _as_typed(e.get("text", "")) for e in event.get("attachments", ()) if e.get("is_share")
            ),
            addressed=addressed,
            flaw="media" if event.get("files") else "",
        )
        admission.hear(self._account, incoming)

    def _on_command(self, payload: dict[str, Any]) -> str:
        """A slash command leaves no message, so we post one for its thread. Returns what only its user sees."""
        key, user, chat = payload["trigger_id"], payload["user_id"], payload["channel_id"]
        if not admission.would_hear(self._account, key, user):
            return ""
        text = f"{payload['command']} {_as_typed(payload.get('text', ''))}"
        try:
            thread = self._post(chat, "", f"<@{user}>: {html.escape(text[:300], quote=False)}")
        except OSError as error:
            return phrase("cannot_post", error)
        admission.hear(self._account, Incoming(key, chat, (user,), text, time.time(), thread=thread))
        return ""


def _as_typed(text: str) -> str:
    """Slack makes a link of whatever looks like one, such as setup.py, and escapes three characters."""

    def unlinked(found: re.Match[str]) -> str:
        url, label = found.groups()
        if label and (url.endswith(label) or url.startswith("tel:")):
            return label
        return f"{label} ({url})" if label else url

    text = _CHANNEL.sub(r"#\1", _EVERYONE.sub(r"@\1", _LINK.sub(unlinked, text)))
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")

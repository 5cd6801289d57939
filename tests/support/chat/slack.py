"""Slack's Web API and Socket Mode on loopback, for the real slack-sdk."""

import json
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.support.chat.heard import Listener
from tests.support.user import eventually

BOT = "U0BOT0001"
TOKENS = {"SLACK_BOT_TOKEN": "xoxb-0000-dummy-bot-token", "SLACK_APP_TOKEN": "xapp-1-dummy-app-token"}


class Slack(Listener):
    def __init__(self, user):
        self.user, self.posts, self.sockets, self.acknowledged = user, [], [], {}
        self.revoked, self._numbers = False, count(1)
        self._socket_mode = serve(self._serve_socket, "127.0.0.1", 0, compression=None, close_timeout=0.1)
        answer = self._answer

        class Api(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                data = json.dumps(answer(self.path.rpartition("/")[2], self.headers["Authorization"], body))
                self.send_response(200)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(data.encode())

            def log_message(self, *_):
                pass

        self._api = ThreadingHTTPServer(("127.0.0.1", 0), Api)
        self.url = f"http://127.0.0.1:{self._api.server_port}/api/"

    def __enter__(self):
        for server in (self._api, self._socket_mode):
            threading.Thread(target=server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._api.shutdown()
        self._api.server_close()
        self._socket_mode.shutdown()

    def log_in(self, **options):
        return self.user.run("slack", "login", "work", "--api-url", self.url, **{"env": TOKENS, **options})

    def connections(self, number):
        eventually(lambda: len(self.sockets) >= number, lambda: f"connection {number}:\n{self.story()}")

    def close(self):
        self.sockets[-1].close()

    def cut(self):
        """With no goodbye, which the client learns of only by its pings."""
        self.sockets[-1].socket.shutdown(socket.SHUT_RDWR)

    def deliver(self, kind, payload):
        """Returns the acknowledgement."""
        name = f"envelope-{next(self._numbers)}"
        self.sockets[-1].send(json.dumps({"type": kind, "envelope_id": name, "payload": payload}))
        return eventually(lambda: self.acknowledged.get(name), lambda: f"an acknowledgement:\n{self.story()}")

    def event(self, event):
        self.deliver("events_api", {"type": "event_callback", "event": event})
        return event

    def gets(self, member, text, channel="D0DIRECT1", **more):
        kind = "im" if channel.startswith("D") else "channel"
        message = {"type": "message", "user": member, "text": text, "channel": channel, "ts": self._stamp()}
        return self.event(message | {"channel_type": kind} | more)

    def sent(self):
        return [((post["channel"], post.get("thread_ts")), post["text"]) for post in self.posts]

    def story(self):
        return (self.user.home / ".openclaw/delivery/chat/slack-work/bridge.log").read_text()

    def _stamp(self):
        return f"{int(time.time())}.{next(self._numbers):06}"

    def _serve_socket(self, connection):
        connection.send(json.dumps({"type": "hello"}))
        self.sockets.append(connection)
        with suppress(ConnectionClosed):
            for text in connection:
                self.acknowledged[json.loads(text)["envelope_id"]] = json.loads(text)

    def _answer(self, method, authorization, body):
        token = TOKENS["SLACK_APP_TOKEN" if method == "apps.connections.open" else "SLACK_BOT_TOKEN"]
        if self.revoked or authorization != f"Bearer {token}":
            return {"ok": False, "error": "token_revoked" if self.revoked else "invalid_auth"}
        if method == "auth.test":
            return {"ok": True, "user_id": BOT}
        if method == "apps.connections.open":
            return {"ok": True, "url": f"ws://127.0.0.1:{self._socket_mode.socket.getsockname()[1]}/link?t=1"}
        assert method == "chat.postMessage"
        if (post := json.loads(body))["channel"] == "C0CLOSED1":
            return {"ok": False, "error": "not_in_channel"}
        self.posts.append(post | {"ts": self._stamp()})
        return {"ok": True, "ts": self.posts[-1]["ts"]}

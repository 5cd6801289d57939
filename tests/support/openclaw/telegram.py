"""As much of Telegram's Bot API as OpenClaw needs, on loopback."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "123456:dummy-token-for-the-stand-in"
PERSON = 4242  # the id of the user, and of their chat with the bot
_BOT = {"id": 123456, "is_bot": True, "first_name": "Bot", "username": "stand_in_bot"}


class Telegram:
    def __init__(self):
        self.menu = set()  # the slash commands that the bot offers
        self.sent = []  # (chat id, text)
        self.polled = False
        self._updates = []
        self._arrived = threading.Condition()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.answer = self._answer
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def type(self, text):
        with self._arrived:
            number = len(self._updates) + 1
            message = _message(number, PERSON, {"id": PERSON, "is_bot": False, "first_name": "User"}, text)
            if text.startswith("/"):
                message["entities"] = [{"type": "bot_command", "offset": 0, "length": len(text.split()[0])}]
            self._updates.append({"update_id": number, "message": message})
            self._arrived.notify_all()

    def heard(self, words):
        """The bot's messages that hold these words."""
        return [(chat, text) for chat, text in self.sent if words in text]

    def _answer(self, method, given):
        match method:
            case "getMe":
                return _BOT
            case "getUpdates":
                self.polled = True
                first = max(0, int(given.get("offset") or 1) - 1)
                with self._arrived:
                    return self._arrived.wait_for(lambda: self._updates[first:], 1)
            case "setMyCommands":
                self.menu |= {each["command"] for each in given["commands"]}
            case "getWebhookInfo":
                return {"url": "", "pending_update_count": 0}
            case "sendMessage" | "editMessageText":
                self.sent.append((int(given["chat_id"]), given["text"]))
                return _message(1000 + len(self.sent), int(given["chat_id"]), _BOT, given["text"])
        return True


def _message(number, chat, sender, text):
    where = {"id": chat, "type": "private"}
    return {"message_id": number, "date": int(time.time()), "chat": where, "from": sender, "text": text}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        given = json.loads(self.rfile.read(int(self.headers["content-length"] or 0)) or "{}")
        result = self.server.answer(self.path.partition("?")[0].rpartition("/")[2], given)
        body = json.dumps({"ok": True, "result": result}).encode()
        try:
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:  # the gateway was ended in mid-poll
            pass

    do_GET = do_POST

    def log_message(self, *_):
        pass

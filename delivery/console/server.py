"""Starting the server, and showing its page."""

import logging
import os
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import uvicorn

from delivery import extras
from delivery.console import app
from delivery.console.guard import Keys
from delivery.core.errors import DeliveryError
from delivery.operations import console_state

Showing = Literal["browser", "window", "nothing"]


def serve(
    repo: Path | None,
    port: int | None,
    showing: Showing,
    *,
    new_token: bool,
    say: Callable[[str], None],
    note: Callable[[str], None],
) -> None:
    """Until interrupted. With no port it takes the last one again, so that an open page goes on."""
    show_window = _window() if showing == "window" else None
    project = console_state.add_project(repo) if repo else console_state.add_surrounding_project()
    with console_state.changing() as state:
        wanted = state.port if port is None else port
        listener = None if console_state.is_served(wanted) else _listen(wanted, or_any=port is None)
        if new_token and (not listener or console_state.is_served(state.port)):
            raise DeliveryError("A console is running with the old token.", "End it first.")
        state.token = console_state.State().token if new_token else state.token
        state.port = listener.getsockname()[1] if listener else wanted

    def address(secret: str) -> str:
        return f"http://127.0.0.1:{state.port}/#{f'project={project}&' if project else ''}{secret}"

    if not listener:
        say(address(f"token={state.token}"))
        note("The console is running already, at that address.")
        return
    keys = Keys(state.token, state.port)
    config = uvicorn.Config(
        app.build(keys), log_level="critical", lifespan="off", ws="none", timeout_graceful_shutdown=1
    )
    server = uvicorn.Server(config)
    with console_state.serving(state.port), suppress(KeyboardInterrupt):
        say(address(f"token={state.token}"))
        note("Keep that address to yourself. Ctrl-C ends the console; tasks and chats go on.")
        if show_window:
            threading.Thread(target=server.run, args=([listener],), daemon=True).start()
            show_window(address(f"ticket={keys.ticket}"))
            return
        if showing == "browser":
            threading.Thread(target=_browse, args=(address(f"ticket={keys.ticket}"),), daemon=True).start()
        server.run([listener])


def _listen(port: int, *, or_any: bool) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        if or_any and port:
            return _listen(0, or_any=False)
        cause = f"The console can't listen on port {port}: {os.strerror(error.errno or 0)}."
        raise DeliveryError(cause, "Choose another --port, or leave it out.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on its own sockets
    return listener


def _browse(address: str) -> None:
    with suppress(webbrowser.Error):
        # With no display it would pick a text browser, which takes the terminal and can't show the page.
        if not isinstance(browser := webbrowser.get(), webbrowser.Elinks) and (
            type(browser) is not webbrowser.GenericBrowser or os.environ.get("BROWSER")
        ):
            browser.open(address)


def _window() -> Callable[[str], None]:
    try:
        import webview  # type: ignore[import-not-found,unused-ignore]
    except ImportError:
        fix = f"{extras.advice('window')} Or leave out --window."
        raise DeliveryError("--window needs pywebview, which is not installed.", fix) from None

    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():  # Qt would abort
        raise DeliveryError("There is no display to open a window on.", "Leave out --window.")
    # It would print a traceback for each toolkit that it tries in vain.
    logging.getLogger("pywebview").addFilter(lambda record: not record.exc_info)

    def show(address: str) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # the toolkit's loop would sit on Python's handler
        webview.create_window("delivery", address, width=1360, height=860, text_select=True)
        try:
            webview.start()
        except webview.WebViewException as error:
            raise DeliveryError(f"No window can be opened: {error}", "Leave out --window.") from None

    return show

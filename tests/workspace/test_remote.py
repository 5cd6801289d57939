"""Which failures of git's are worth waiting out."""

import socket
import threading

import pytest

from delivery.core.errors import UnavailableError
from delivery.workspace.git import Git
from delivery.workspace.remote import Remote


def test_a_connection_that_is_cut_during_the_tls_handshake_is_an_outage(user):
    def hang_up():
        with server.accept()[0] as connection:
            connection.recv(1 << 16)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=hang_up, daemon=True).start()
        user.git("remote", "add", "origin", f"https://127.0.0.1:{server.getsockname()[1]}/project")
        with pytest.raises(UnavailableError, match=r"TLS|SSL"):
            Remote(Git(user.repo, user.env | {"no_proxy": "*"}), "origin", user.folder / "lock").tip("main")

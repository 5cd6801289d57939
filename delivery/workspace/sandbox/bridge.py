"""Runs inside the sandbox, and joins its standard input and output to the Unix socket that it is given."""

import os
import socket
import sys
import threading


def _send(connection: socket.socket) -> None:
    while data := os.read(0, 1 << 16):
        connection.sendall(data)
    connection.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(sys.argv[1])
        threading.Thread(target=_send, args=(server,), daemon=True).start()
        while answer := server.recv(1 << 16):
            sys.stdout.buffer.write(answer)
            sys.stdout.flush()

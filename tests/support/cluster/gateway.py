"""A TCP gateway in front of Temporal, on loopback. It can be cut, end TLS, and ask for an API key.

The development server has neither TLS nor keys, so this stands where a real deployment's front does.
"""

import asyncio
import ssl
import subprocess
import threading
from contextlib import suppress

import hpack

_PREFACE, _HEADERS, _LAST_HEADERS = 24, 1, 0b101


class Gateway:
    def __init__(self, port, tls=None, key=None):
        self._port, self._tls, self._key = port, tls, key
        self._open, self._writers, self._loop = True, set(), asyncio.new_event_loop()

    def __enter__(self):
        listening = asyncio.start_server(self._serve, "127.0.0.1", 0, ssl=self._tls)
        self._server = self._loop.run_until_complete(listening)
        self.address = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()
        return self

    def __exit__(self, *_):
        async def close():
            self._server.close()
            self.cut()
            await asyncio.sleep(0.2)

        asyncio.run_coroutine_threadsafe(close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    def cut(self):
        self._open = False
        self._loop.call_soon_threadsafe(lambda: [writer.transport.abort() for writer in self._writers])

    def mend(self):
        self._open = True

    async def _serve(self, reader, writer):
        with suppress(OSError, EOFError):
            if self._open:
                answers, upstream = await asyncio.open_connection("127.0.0.1", self._port)
                self._writers |= {writer, upstream}
                asking = self._check(reader, upstream, writer) if self._key else _pipe(reader, upstream)
                await asyncio.gather(asking, _pipe(answers, writer))
        writer.close()

    async def _check(self, reader, upstream, back):
        """Reads each HTTP/2 request's headers, and answers UNAUTHENTICATED if the key is not among them."""
        decoder, refused = hpack.Decoder(), set()
        upstream.write(await reader.readexactly(_PREFACE))
        while True:
            head = await reader.readexactly(9)
            body, stream = await reader.readexactly(int.from_bytes(head[:3])), head[5:]
            if head[3] == _HEADERS and ("authorization", f"Bearer {self._key}") not in decoder.decode(body):
                refused.add(stream)
                await asyncio.sleep(0.3)  # the server's own greeting must come first
                fields = [(":status", "200"), ("content-type", "application/grpc"), ("grpc-status", "16")]
                block = hpack.Encoder().encode([(*field, True) for field in fields])
                back.write(len(block).to_bytes(3) + bytes([_HEADERS, _LAST_HEADERS]) + stream + block)
            if stream not in refused:
                upstream.write(head + body)


async def _pipe(reader, writer):
    while chunk := await reader.read(1 << 16):
        writer.write(chunk)
    writer.close()


def certificates(folder):
    """Makes ca.pem, and client.pem with client.key. Returns a server's context that asks for them."""

    def make(name, *options):
        key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key")
        request = ["openssl", "req", "-x509", *key, "-out", f"{name}.pem", "-subj", f"/CN={name}", *options]
        subprocess.run(request, cwd=folder, check=True, capture_output=True)

    make("ca")
    signed = ("-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE")
    make("server", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    make("client", *signed)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder / "ca.pem")
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])
    return context

"""On PYTHONPATH, this takes the place of neonize's Go library in a link's process. Its Python side stays real.

Events are read from, and messages written to, files in $WHATSAPP_STAND_IN/<account>. See `whatsapp.Phone`.
"""

import os
import sys


def _stand_in():
    import ctypes
    import json
    import time
    from pathlib import Path

    import neonize.client
    from neonize.proto import Neonize_pb2 as wire
    from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message

    folder = Path(os.environ["WHATSAPP_STAND_IN"], sys.orig_argv[-1])

    class Go:
        def Neonize(
            self, database, _uuid, _jid, _size, _new, _level, on_qr, _login, on_event, _log, wanted, *_
        ):
            session = Path(database.decode())
            (folder / "pid").write_text(str(os.getpid()))

            def emit(code, data):
                buffer = ctypes.create_string_buffer(data)
                if code == 1:
                    on_qr(None, ctypes.addressof(buffer))
                elif code in wanted.raw:
                    on_event(b"", ctypes.addressof(buffer), len(data), code)

            emit(3, wire.Connected(status=True).SerializeToString()) if session.exists() else emit(
                1, b"2@first"
            )
            while True:
                for file in sorted(folder.glob("*.event")):
                    code, data = int(file.suffixes[0][1:]), file.read_bytes()
                    if code == 2:
                        session.write_text("the keys of a login")
                    elif code in (6, 8):  # the link ends of a logout or a ban
                        file.unlink()
                    emit(code, data)
                    file.unlink(missing_ok=True)
                time.sleep(0.02)

        def GetMe(self, _):
            return (folder / "me").read_bytes()

        def GetPNFromLID(self, *_):
            return wire.GetJIDFromStoreReturnFunction(Error="not found").SerializeToString()

        def SendMessage(self, _, to, _size, message, _length):
            if (folder / "refuse").exists():
                return wire.SendMessageReturnFunction(Error="server returned error 500").SerializeToString()
            jid = wire.JID.FromString(to)
            with (folder / "sent").open("a") as file:
                print(
                    json.dumps([f"{jid.User}@{jid.Server}", Message.FromString(message).conversation]),
                    file=file,
                )
            return b""

        def Stop(self, _):
            pass

    neonize.client.gocode = Go()


if "delivery.chat.link" in sys.orig_argv and "whatsapp" in sys.orig_argv:
    try:
        _stand_in()
    except BaseException as error:  # Python would go on, with the real library
        print(f"The stand-in failed: {error!r}", file=sys.stderr, flush=True)
        os._exit(3)

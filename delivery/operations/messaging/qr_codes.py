"""QR codes, for a terminal and as images."""

import io
from pathlib import Path

from delivery.runtime.messaging import accounts
from delivery.store.chat import Account, Code


def image(account: Account, code: Code | None = None) -> Path:
    """That of a pairing code, or else of the login."""
    return accounts.folder(account) / (f"pair-{code.id}.png" if code else "login.png")


def save(text: str, path: Path) -> None:
    import segno

    (draft := path.with_suffix(".draft")).touch(0o600)
    segno.make_qr(text).save(str(draft), kind="png", scale=8)
    draft.replace(path)


def drawn(text: str) -> str:
    """Light on dark."""
    import segno

    segno.make_qr(text).terminal(picture := io.StringIO(), compact=True, border=2)
    return picture.getvalue()

"""Tells a forge's webhook from anyone else's request. The payload is only a hint, so it is never parsed."""

import hmac
from collections.abc import Mapping


def signed(headers: Mapping[str, str], body: bytes, secret: str) -> bool:
    """Whether the sender knows the secret. `body` is the raw bytes. An empty secret admits nobody."""
    digest = hmac.new(_bytes(secret), body, "sha256").hexdigest()
    proofs = {
        "x-hub-signature-256": f"sha256={digest}",
        "x-gitea-signature": digest,
        "x-forgejo-signature": digest,
        "x-gitlab-token": secret,  # GitLab sends the secret itself
    }
    return bool(secret) and any(
        hmac.compare_digest(_bytes(value), _bytes(proofs[name.lower()]))
        for name, value in headers.items()
        if name.lower() in proofs
    )


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")

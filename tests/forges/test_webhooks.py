"""Signatures. The contract suite checks those that each site sends."""

import hmac

import pytest

from delivery.forges.webhooks import signed

DIGEST = hmac.new(b"secret", b"{}", "sha256").hexdigest()


@pytest.mark.parametrize(
    "headers",
    [
        {"x-hub-signature-256": f"sha256={DIGEST}"},
        {"X-Gitea-Signature": DIGEST},
        {"X-Forgejo-Signature": DIGEST},
    ],
)
def test_a_signature_holds_for_its_body_alone(headers):
    assert signed(headers, b"{}", "secret")
    assert not signed(headers, b"{ }", "secret")


@pytest.mark.parametrize(
    ("headers", "secret"),
    [({}, "secret"), ({"X-Gitlab-Token": ""}, ""), ({"X-Gitlab-Token": "sécret\udc80"}, "secret")],
)
def test_nothing_passes_without_a_secret_and_its_proof(headers, secret):
    assert not signed(headers, b"{}", secret)

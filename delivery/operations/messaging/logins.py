"""Logging an account in: WhatsApp by a QR code, Slack by its two tokens."""

import json
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from urllib.parse import urlsplit

from delivery.core.errors import DeliveryError, UsageError
from delivery.operations.messaging import accounts as managing
from delivery.operations.messaging import qr_codes
from delivery.runtime.messaging import accounts, bridges
from delivery.store.chat import Account, Standing
from delivery.workspace.files import write_private
from delivery.workspace.packages import install_advice

SLACK_API = "https://slack.com/api/"
_SCAN_SECONDS = 160  # for as long as WhatsApp hands out codes


@dataclass(frozen=True)
class Login:
    account: str
    identity: str  # empty until the code is scanned
    qr: str
    image: str  # always the current code


@dataclass(frozen=True)
class SlackTokens:
    bot: str
    app: str
    api_url: str = SLACK_API


def whatsapp(name: str | None) -> Iterator[Login]:
    """Each QR code as it comes, then the login. The bridge goes on with it if the caller does not."""
    bridges.require_extra("whatsapp")
    try:
        import magic  # noqa: F401
    except ImportError:
        raise DeliveryError("neonize needs libmagic.", f"{install_advice('libmagic1')}.") from None
    with accounts.changing("whatsapp", name) as (_, account):
        if not account.logged_in and account.login_until < time.time():
            account.login_until, account.qr = time.time() + _SCAN_SECONDS, ""
            account.standing, account.detail = Standing.NEW, ""
    shown = ""
    while not account.logged_in:
        if account.login_until < time.time():
            cause = (
                f"The login failed: {account.detail}" if account.detail else "No code was scanned in time."
            )
            raise DeliveryError(cause, f"Run {account.command('login')} again.")
        bridges.ensure(account)
        if account.qr not in ("", shown):
            yield Login(account.name, "", shown := account.qr, str(qr_codes.image(account)))
        time.sleep(0.1)
        account = accounts.find("whatsapp", account.name)
    yield Login(account.name, account.identity, "", "")


def prepare_slack(name: str) -> None:
    bridges.require_extra("slack")
    managing.require_name(name)


def slack(name: str, tokens: SlackTokens) -> managing.Status:
    """Nothing is stored unless Slack takes both tokens."""
    prepare_slack(name)
    identity = _slack_identity(tokens)
    managing.add("slack", name)
    bridges.end(account := accounts.find("slack", name))
    write_private(accounts.folder(account) / "tokens.json", json.dumps(asdict(tokens)))
    with accounts.changing("slack", name) as (_, account):
        account.identity, account.standing, account.detail = identity, Standing.CONNECTING, ""
    return managing.start("slack", name)[0]


def slack_tokens(account: Account) -> SlackTokens:
    return SlackTokens(**json.loads((accounts.folder(account) / "tokens.json").read_bytes()))


def _slack_identity(tokens: SlackTokens) -> str:
    from slack_sdk import WebClient
    from slack_sdk.errors import SlackApiError

    for token, start, what in ((tokens.bot, "xoxb-", "bot"), (tokens.app, "xapp-", "app-level")):
        if not (token.startswith(start) and token.isascii() and token.replace("-", "").isalnum()):
            raise UsageError(f"That is no {what} token.", f"Copy the one that starts with {start}.")
    url = urlsplit(tokens.api_url)
    if url.scheme != "https" and (url.scheme, url.hostname) != ("http", "127.0.0.1"):
        raise UsageError("The tokens would travel unencrypted.", "Give an https:// address as --api-url.")
    client, what = WebClient(tokens.bot, tokens.api_url), "bot"
    try:
        identity = str(client.auth_test()["user_id"])
        what = "app-level"
        client.apps_connections_open(app_token=tokens.app)
    except SlackApiError as error:
        cause = f"Slack refuses the {what} token: {str(error.response.get('error'))[:200]}."
        raise DeliveryError(cause, "Copy it again from the app's settings.") from None
    except OSError as error:
        raise DeliveryError(f"{url.hostname} can't be reached: {error}.", "Check the network.") from None
    return identity

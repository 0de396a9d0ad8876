"""Who may reach the service."""

import ipaddress
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass

from foreframe.errors import InputError
from foreframe.serve.limits import Refusal

_SHORTEST_TOKEN = 16


def is_loopback(host: str) -> bool:
    """Whether this name or address can only mean the same machine."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@dataclass(frozen=True)
class Access:
    """The address that the service is bound to, and the token that it asks for."""

    host: str = "127.0.0.1"
    token: str | None = None

    def __post_init__(self) -> None:
        if self.token is None and not is_loopback(self.host):
            raise InputError(
                f'on "{self.host}" other machines can reach the service, so it needs a token; '
                "set FOREFRAME_TOKEN to a long random text, or leave out --host"
            )
        if self.token is not None and not re.fullmatch(rf"[!-~]{{{_SHORTEST_TOKEN},}}", self.token):
            raise InputError(
                f"the token must be {_SHORTEST_TOKEN} or more ASCII characters with no space; "
                "`openssl rand -hex 24` makes one"
            )

    def check_host(self, headers: Mapping[str, str]) -> None:
        """A website can point its own name at loopback, and a browser there would oblige."""
        name = re.sub(r":\d+$", "", headers.get("host", "")).strip("[]")
        if is_loopback(self.host) and not is_loopback(name):
            raise Refusal("this service answers only to localhost and loopback addresses", 403)

    def check_sender(self, headers: Mapping[str, str]) -> None:
        """Ask for the token; with none, keep other websites from sending work."""
        if self.token is None:
            own = f"http://{headers.get('host')}"
            if headers.get("origin", own) != own:
                raise Refusal("this service takes no requests from other websites", 403)
            return
        scheme, _, given = headers.get("authorization", "").partition(" ")
        matches = secrets.compare_digest(given.strip().encode(), self.token.encode())
        if scheme.lower() != "bearer" or not matches:
            raise Refusal("this service needs its token, as Authorization: Bearer TOKEN", 401)

"""Who may see the page: anyone on this machine, or whoever has the token."""

import base64
import hmac
import ipaddress
import os
from pathlib import Path
from urllib.parse import urlsplit

from wristline.errors import WristlineError
from wristline.settings import read_secret

TOKEN_VARIABLE = "WRISTLINE_HTTP_TOKEN"


def read_token(token_file: Path | None = None) -> str | None:
    if token_file is None:
        return os.environ.get(TOKEN_VARIABLE, "").strip() or None
    token = read_secret(str(token_file)).strip()
    if not token:
        raise WristlineError(f"{token_file} is empty. Put the page's token in it.")
    return token


def check_exposure(address: str, token: str | None) -> tuple[str, int]:
    """The host and port to bind, unless that would show the page to the network without a token."""
    host, port = split_address(address)
    if not token and not is_loopback(host):
        raise WristlineError(
            f"the page on {host} would be open to the network. Set {TOKEN_VARIABLE} "
            f"or --http-token-file, or use 127.0.0.1:{port}."
        )
    return host, port


def split_address(address: str) -> tuple[str, int]:
    """HOST:PORT as a pair. With only a port, the host is the loopback address."""
    try:
        parts = urlsplit(f"//:{address}" if address.isdigit() else f"//{address.removeprefix('http://')}")
        if parts.port is not None:
            return parts.hostname or "127.0.0.1", parts.port
    except ValueError:
        pass
    raise WristlineError(f"the page's address must be HOST:PORT, such as 127.0.0.1:8080, not {address!r}.")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def names_loopback(host_header: str) -> bool:
    """False for a foreign site that has pointed its own name at this machine (DNS rebinding)."""
    try:
        parts = urlsplit(f"//{host_header}")
    except ValueError:
        return False
    return parts.username is None and is_loopback(parts.hostname or "")


def holds_token(authorization: str, token: str) -> bool:
    """Scripts send the token as a bearer; browsers send it as the password of their sign-in box."""
    scheme, _, value = authorization.partition(" ")
    offered = value.strip().encode("latin-1")
    if scheme.lower() == "basic":
        try:
            offered = base64.b64decode(offered).partition(b":")[2]
        except ValueError:
            return False
    return hmac.compare_digest(offered, token.encode())

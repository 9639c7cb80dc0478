"""How to reach the broker, from flags, the environment and the config file, in that order."""

import argparse
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from urllib.parse import unquote, urlsplit

from wristline.errors import WristlineError

DEFAULT_BROKER = "mqtt://localhost:1883"


@dataclass(frozen=True, kw_only=True)
class BrokerSettings:
    """The `[mqtt]` table. Each key is also the variable WRISTLINE_MQTT_<KEY>."""

    url: str = field(default=DEFAULT_BROKER, repr=False)
    prefix: str = "wristline"
    version: str = "5"
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    password_file: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None

    def __post_init__(self) -> None:
        self.address()
        levels = self.prefix.split("/")
        if not all(levels) or set(self.prefix) & set("+#$") or not self.prefix.isprintable():
            raise WristlineError(f"the topic prefix {self.prefix!r} must be topic levels without + # or $")
        if self.version not in ("5", "3.1.1"):
            raise WristlineError(f'the MQTT version must be "5" or "3.1.1", not {self.version!r}')
        if not self.tls and (self.ca_file or self.cert_file):
            raise WristlineError("a certificate is set but the broker URL is not encrypted: use mqtts://")
        if self.key_file and not self.cert_file:
            raise WristlineError("key_file is set without cert_file: name the client certificate too")

    @property
    def tls(self) -> bool:
        return self.url.lower().startswith("mqtts://")

    def address(self) -> tuple[str, int]:
        # The URL is never quoted back: it may hold a password.
        try:
            parts = urlsplit(self.url)
            if parts.scheme in ("mqtt", "mqtts") and parts.hostname and parts.path in ("", "/"):
                parts.hostname.encode("idna")
                if not parts.query and not parts.fragment and parts.port != 0:
                    return parts.hostname, parts.port or (8883 if self.tls else 1883)
        except ValueError:
            pass
        raise WristlineError("the broker URL must look like mqtt://HOST:1883, or mqtts://HOST:8883 for TLS")

    def login(self) -> tuple[str | None, str | None]:
        parts = urlsplit(self.url)
        username = unquote(parts.username) if parts.username else self.username
        password = unquote(parts.password) if parts.password else self.password
        if password is None and self.password_file:
            password = read_secret(self.password_file)
        if password and not username:
            raise WristlineError("a broker password is set without a user name: set WRISTLINE_MQTT_USERNAME")
        return username, password

    def __str__(self) -> str:
        """The broker's URL without its login, for logs."""
        host, port = self.address()
        return f"{'mqtts' if self.tls else 'mqtt'}://{f'[{host}]' if ':' in host else host}:{port}"


def read_secret(path: str) -> str:
    try:
        return Path(path).read_text("utf-8-sig").strip("\r\n")
    except (OSError, UnicodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise WristlineError(f"cannot read the secret in {path}: {reason}") from None


def given_secret(secret: str | None, path: str | None) -> str | None:
    return secret or (read_secret(path) if path else None)


def state_home() -> Path:
    """Where the gateway and the collector keep their files by default."""
    return Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state", "wristline").expanduser()


def from_environment(table: str, keys: list[str]) -> dict[str, str]:
    """The keys of a config table that are set as WRISTLINE_<TABLE>_<KEY>."""
    found = {key: value for key in keys if (value := os.environ.get(f"WRISTLINE_{table}_{key}".upper()))}
    # A secret's file in the environment must beat the secret itself in the config file.
    return {
        key.removesuffix("_file"): read_secret(path) for key, path in found.items() if _hides(key, keys)
    } | found


def _hides(key: str, keys: list[str]) -> bool:
    return key.endswith("_file") and key.removesuffix("_file") in keys


def add_broker_arguments(parser: argparse.ArgumentParser, default: str = DEFAULT_BROKER) -> None:
    parser.add_argument(
        "--broker",
        metavar="URL",
        help=f"mqtt:// or mqtts:// (default: {default}); a login goes in WRISTLINE_MQTT_USERNAME "
        "and WRISTLINE_MQTT_PASSWORD",
    )
    parser.add_argument("--prefix", help="the first level of every topic (default wristline)")


def broker_settings(
    args: argparse.Namespace, from_file: Mapping[str, str | None] | None = None
) -> BrokerSettings:
    environment = from_environment("mqtt", [key.name for key in fields(BrokerSettings)])
    flags = {
        "url": args.broker or environment.get("url") or os.environ.get("WRISTLINE_BROKER"),
        "prefix": args.prefix,
    }
    layers = (from_file or {}, environment, flags)
    return BrokerSettings(
        **{key: value for layer in layers for key, value in layer.items() if value is not None}
    )

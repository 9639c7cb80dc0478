"""The gateway's settings. Flags win over the environment, which wins over the TOML file."""

import argparse
import dataclasses
import difflib
import logging
import os
import re
import socket
import tomllib
import typing
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from wristline.errors import WristlineError
from wristline.messages import check_id
from wristline.settings import BrokerSettings, broker_settings, from_environment, state_home

log = logging.getLogger(__name__)

MAX_CONFIG_BYTES = 4 * 2**20
MAX_WRISTS = 10_000
SHORTEST_TOKEN = 12

LinkKind = Literal["serial", "ble", "push", "replay"]
LINK_KINDS: tuple[LinkKind, ...] = typing.get_args(LinkKind)
_PATH_KEYS = {"state_dir", "model", "detail_model", "replay"}


def _default_id() -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "-", socket.gethostname())[:64] or "gateway"


def _default_state_dir() -> str:
    return os.environ.get("STATE_DIRECTORY") or str(state_home())


@dataclass(frozen=True, kw_only=True)
class GatewaySettings:
    id: str = field(default_factory=_default_id)
    state_dir: str = field(default_factory=_default_state_dir)
    model: str | None = None
    detail: bool = False
    detail_model: str | None = None
    max_outbox_mb: Annotated[int, Meta(ge=1, le=10**6)] = 2048

    def __post_init__(self) -> None:
        # No shell expands the ~ in a service's environment file.
        object.__setattr__(self, "state_dir", os.path.expanduser(self.state_dir))  # noqa: PTH111 (never raises)


@dataclass(frozen=True, kw_only=True)
class HttpSettings:
    address: str | None = None
    token: str | None = field(default=None, repr=False)
    token_file: str | None = None


@dataclass(frozen=True, kw_only=True)
class PushSettings:
    token: str | None = field(default=None, repr=False)
    token_file: str | None = None
    topic: Annotated[str, Meta(pattern=r"^[^+#\x00]{1,256}$")] | None = None


@dataclass(frozen=True, kw_only=True)
class BleSettings:
    adapters: tuple[str, ...] = ()
    max_links: Annotated[int, Meta(ge=1, le=1000)] = 5


@dataclass(frozen=True, kw_only=True)
class HomeAssistantSettings:
    enabled: bool = False
    prefix: Annotated[str, Meta(pattern=r"^[^+#\x00]{1,256}$")] = "homeassistant"


@dataclass(frozen=True, kw_only=True)
class WristSettings:
    wearer: str
    serial: str | None = None
    ble: str | None = None
    push: str | None = None
    replay: str | None = None
    protocol: str | None = None
    baud: int | None = None
    dtr: bool = True
    rts: bool = True
    columns: str | tuple[str, ...] | None = None
    accel_unit: str | float | None = None
    gyro_unit: str | float | None = None
    weight_kg: Annotated[float, Meta(ge=20, le=400)] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "protocol", (self.protocol or "").strip().lower() or None)

    @property
    def kind(self) -> LinkKind:
        return next(kind for kind in LINK_KINDS if getattr(self, kind))

    @property
    def address(self) -> str:
        return self.serial or self.ble or self.push or self.replay or ""


@dataclass(frozen=True, kw_only=True)
class Config:
    gateway: GatewaySettings = field(default_factory=GatewaySettings)
    mqtt: BrokerSettings = field(default_factory=BrokerSettings)
    http: HttpSettings = field(default_factory=HttpSettings)
    push: PushSettings = field(default_factory=PushSettings)
    ble: BleSettings = field(default_factory=BleSettings)
    home_assistant: HomeAssistantSettings = field(default_factory=HomeAssistantSettings)
    wrist: tuple[WristSettings, ...] = ()


_TABLES = {name: kind for name, kind in typing.get_type_hints(Config).items() if name != "wrist"}


def load_config(args: argparse.Namespace) -> Config:
    """`args` holds the flags of `cli.sources`, and may hold those of `wristline run`."""
    path = args.config or os.environ.get("WRISTLINE_CONFIG")
    tables = _read(Path(path)) if path else {}
    _warn_of_misspelt_variables()
    flags = vars(args)
    overrides = {
        "gateway": {
            key: flags.get(key) or None for key in ("id", "state_dir", "model", "detail", "detail_model")
        },
        "http": {"address": flags.get("http"), "token_file": flags.get("http_token_file")},
    }
    for name, kind in _TABLES.items():
        layers = (from_environment(name, _keys(kind)), overrides.get(name, {}))
        given = {key: value for layer in layers for key, value in layer.items() if value is not None}
        tables[name] = tables.get(name, {}) | given
    if flags.get("http_token_file"):
        tables["http"].pop("token", None)
    # Only strings, so that no error can quote a password.
    if wrong := [key for key, value in tables["mqtt"].items() if not isinstance(value, str)]:
        raise WristlineError(f"{path}: mqtt.{wrong[0]} must be text in quotes")
    broker = broker_settings(args, tables.pop("mqtt"))

    flagged = [{"wearer": wearer, kind: address} for kind in LINK_KINDS for wearer, address in flags[kind]]
    replaced = [wrist["wearer"] for wrist in flagged]
    tables["wrist"] = [
        wrist for wrist in tables.get("wrist", []) if wrist.get("wearer") not in replaced
    ] + flagged
    try:
        config = dataclasses.replace(msgspec.convert(tables, Config, strict=False), mqtt=broker)
    except msgspec.ValidationError as error:
        problem, _, where = str(error).partition(" - at ")
        problem = problem.replace("`bool`", "true or false")
        where = re.sub(r"\[(\d+)\]", lambda index: f" {int(index[1]) + 1}", where.strip("`$."))
        raise WristlineError(f"setting {where}: {problem}. docs/gateway.md lists the settings.") from None
    _check(config)
    return config


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise WristlineError(
                f"{path} is larger than {MAX_CONFIG_BYTES >> 20} MiB: is it the config file?"
            )
        tables = tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise WristlineError(f"cannot read the config file {path}: {error.strerror}") from None
    except UnicodeError:
        raise WristlineError(f"{path} is not UTF-8 text, as TOML must be: save it again as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise WristlineError(f"{path} is not valid TOML: {error}") from None

    _refuse_unknown(path, tables, Config, "at the top")
    for name, content in tables.items():
        listed = content if name == "wrist" else [content]
        header = f"[[{name}]]" if name == "wrist" else f"[{name}]"
        if not isinstance(listed, list) or not all(isinstance(table, dict) for table in listed):
            raise WristlineError(f"{path}: {name} must be written as {header}, with its keys below")
        for table in listed:
            _refuse_unknown(path, table, _TABLES.get(name, WristSettings), f"in {header}")
            # A service has no useful working directory, so paths count from the file.
            for key, value in table.items():
                if (key in _PATH_KEYS or key.endswith("_file")) and value and isinstance(value, str):
                    table[key] = str(path.parent / os.path.expanduser(value))  # noqa: PTH111 (never raises)
    return tables


def _warn_of_misspelt_variables() -> None:
    known = [f"WRISTLINE_{name}_{key}".upper() for name, kind in _TABLES.items() for key in _keys(kind)]
    for variable in os.environ.keys() - set(known):
        if variable.startswith("WRISTLINE_") and (
            nearest := difflib.get_close_matches(variable, known, 1, 0.88)
        ):
            log.warning("%s is not a setting; did you mean %s?", variable, nearest[0])


def _keys(kind: Any) -> list[str]:
    return [key.name for key in dataclasses.fields(kind)]


def _refuse_unknown(path: Path, table: dict[str, Any], kind: Any, where: str) -> None:
    known = _keys(kind)
    for key in table.keys() - set(known):
        homes = [name for name, other in _TABLES.items() if key in _keys(other)]
        if nearest := difflib.get_close_matches(key.lower(), known, n=1):
            advice = f"did you mean {nearest[0]}?"
        else:
            advice = f"it belongs in [{homes[0]}]" if homes else f"the keys are {', '.join(known)}"
        raise WristlineError(f"{path}: unknown key {key[:80]!r} {where}; {advice}")


def _check(config: Config) -> None:
    check_id(config.gateway.id, "the gateway id")
    state_dir = config.gateway.state_dir
    if not state_dir.strip() or os.path.isfile(state_dir):  # noqa: PTH113 (never raises)
        raise WristlineError(f"the state folder {state_dir!r} is not a folder: choose another --state-dir")
    if not config.wrist:
        raise WristlineError(
            "no wrists: give --serial WEARER=PORT, --ble WEARER=ADDRESS, --replay WEARER=FILE or -c FILE. "
            "`wristline scan` finds sensors."
        )
    if len(config.wrist) > MAX_WRISTS:
        raise WristlineError(f"a gateway takes at most {MAX_WRISTS} wrists: share them among several")
    for wrist in config.wrist:
        check_id(wrist.wearer, "the wearer id")
        if sum(bool(getattr(wrist, kind)) for kind in LINK_KINDS) != 1:
            raise WristlineError(f"wrist {wrist.wearer} needs exactly one of {', '.join(LINK_KINDS)}")
    for wearer, count in Counter(wrist.wearer for wrist in config.wrist).most_common(1):
        if count > 1:
            raise WristlineError(f"wearer {wearer} is given {count} times: a wearer has one sensor a gateway")
    sensors = Counter(
        w.address.upper().replace("-", ":") if w.ble else w.address for w in config.wrist if not w.replay
    )
    for address, count in sensors.most_common(1):
        if count > 1:
            raise WristlineError(f"{address} is given to {count} wearers: each needs a sensor of their own")

"""Turns a wrist's settings into its source, and owns what the sources share."""

import contextlib
import dataclasses
import hmac
import sys
from typing import TYPE_CHECKING

from wristline.errors import WristlineError
from wristline.gateway.config import SHORTEST_TOKEN, Config, WristSettings
from wristline.mqtt import Incoming
from wristline.settings import given_secret
from wristline_ingest.errors import IngestError
from wristline_ingest.links import ble, serial
from wristline_ingest.links.base import Link
from wristline_ingest.links.push import PushHub
from wristline_ingest.links.replay import Replay
from wristline_ingest.source import LiveSource, Source
from wristline_ingest.units import accel_scale, gyro_scale

if TYPE_CHECKING:
    from wristline.web.app import Route
    from wristline_ingest.recordings import ReadOptions

_SENSOR_LOGGER_SHOWS_TEXT = 499


class Sensors:
    def __init__(self, config: Config, speed: float = 1.0, reading: "ReadOptions | None" = None) -> None:
        """`speed` and `reading` apply to replays."""
        self._config, self._speed, self._reading = config, speed, reading
        self._ble = ble.BleHub(config.ble.adapters, config.ble.max_links)
        self._push = PushHub()
        self._checked_replays: dict[WristSettings, Source] = {}
        self._token = given_secret(config.push.token, config.push.token_file)
        if self._token and len(self._token) < SHORTEST_TOKEN:
            raise WristlineError(f"the push token is easy to guess: use at least {SHORTEST_TOKEN} characters")
        _allow_many_ports()

    def check(self, wrist: WristSettings) -> None:
        """Raises what is wrong with the settings, without touching a sensor."""
        accel_unit, gyro_unit = _units(wrist)
        try:
            accel_scale(accel_unit or "g")
            gyro_scale(gyro_unit or "none")
            if wrist.serial:
                serial.check_settings(protocol=wrist.protocol, baud=wrist.baud, columns=wrist.columns)
            elif wrist.ble:
                ble.check_settings(wrist.ble, protocol=wrist.protocol, columns=wrist.columns)
            elif wrist.push:
                PushHub().link(wrist.push, protocol=wrist.protocol)
                if not (self._config.push.topic or (self._token and self._config.http.address)):
                    raise IngestError("a push needs --http with WRISTLINE_PUSH_TOKEN, or `topic` in [push]")
            elif wrist.protocol:
                raise IngestError("a replay has no protocol: remove that key")
            else:
                self._checked_replays[wrist] = self._replay(wrist)  # kept, since a pipe opens only once
        except IngestError as error:
            raise WristlineError(f"wrist {wrist.wearer}: {error}") from None

    def open(self, wrist: WristSettings) -> Source:
        link: Link
        if wrist.serial:
            lines = {"dtr": wrist.dtr, "rts": wrist.rts}
            link = serial.SerialLink(
                wrist.serial, protocol=wrist.protocol, baud=wrist.baud, columns=wrist.columns, **lines
            )
        elif wrist.ble:
            link = self._ble.link(wrist.ble, protocol=wrist.protocol, columns=wrist.columns)
        elif wrist.push:
            link = self._push.link(wrist.push, protocol=wrist.protocol)
        else:
            return self._checked_replays.pop(wrist, None) or self._replay(wrist)
        return LiveSource(link, *_units(wrist))

    def close(self) -> None:
        self._ble.close()

    def subscriptions(self) -> list[tuple[str, int]]:
        return [(self._config.push.topic, 0)] if self._config.push.topic else []

    def on_message(self, message: Incoming) -> None:
        if message.topic == self._config.push.topic:
            with contextlib.suppress(IngestError):  # the topic is shared, and MQTT has no way to answer
                self._push.receive(message.payload)

    def routes(self) -> dict[str, "Route"]:
        from wristline.web.app import Request, Response, Route

        def receive(request: Request) -> Response:
            # The app cannot set headers, so its token is part of the URL.
            offered = request.rest.strip("/") or request.authorization.removeprefix("Bearer ")
            if not self._token or not hmac.compare_digest(offered.encode(), self._token.encode()):
                return Response("The push URL must end in /push/ and the gateway's push token.\n", 401)
            try:
                advice = self._push.receive(request.body)
            except IngestError as error:
                return Response(f"{error}\n", 400)
            return Response(advice, _SENSOR_LOGGER_SHOWS_TEXT) if advice else Response("")

        return {"POST /push": Route(receive, public=True), "POST /push/": Route(receive, public=True)}

    def _replay(self, wrist: WristSettings) -> Source:
        # Imported late: the table reader would add a third to a live gateway's memory.
        from wristline_ingest.recordings import ReadOptions, open_recording

        options = self._reading or ReadOptions()
        accel_unit, gyro_unit = _units(wrist)
        options = dataclasses.replace(
            options, accel_unit=options.accel_unit or accel_unit, gyro_unit=options.gyro_unit or gyro_unit
        )
        return Replay(open_recording(wrist.address, options), self._speed)


def _units(wrist: WristSettings) -> tuple[str | None, str | None]:
    accel_unit, gyro_unit = (
        None if unit is None else str(unit) for unit in (wrist.accel_unit, wrist.gyro_unit)
    )
    return accel_unit, gyro_unit


def _allow_many_ports() -> None:
    if sys.platform != "win32":
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with contextlib.suppress(ValueError, OSError):  # macOS reports more than it grants
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

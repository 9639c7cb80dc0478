"""The gateway as a process: start-up, signals, reloading and the way out."""

import argparse
import dataclasses
import logging
import queue
import signal
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from wristline.cli.reading import read_options
from wristline.errors import WristlineError
from wristline.gateway import state_folder, systemd
from wristline.gateway.config import Config, WristSettings, load_config
from wristline.gateway.loop import Gateway
from wristline.gateway.monitor import Monitor
from wristline.gateway.sensors import Sensors
from wristline.mqtt import tls_context
from wristline.pipeline import Models
from wristline.settings import given_secret
from wristline.signals import catch
from wristline_ingest import clock

log = logging.getLogger(__name__)

_REPLAY_WAITS_FOR_BROKER_S = 2.0


def check(args: argparse.Namespace) -> str:
    config, models, _ = _prepare(args)
    tls_context(config.mqtt)
    config.mqtt.login()
    if config.http.address:
        from wristline.web.access import check_exposure

        check_exposure(config.http.address, _page_token(config))
    count = len(config.wrist)
    return (
        f"OK: gateway {config.gateway.id}, {count} wrist{'s' * (count != 1)}, model {models.activity.id}, "
        f"broker {config.mqtt}, state in {config.gateway.state_dir}"
    )


def serve(args: argparse.Namespace) -> int:
    signals: queue.SimpleQueue[int] = queue.SimpleQueue()
    catch(signals, "SIGHUP")
    config, models, sensors = _prepare(args)  # may wait on a pipe, so it must stay interruptible
    catch(signals, "SIGINT", "SIGTERM")
    with running(config, models, sensors) as (gateway, url):
        if url:
            log.info("the live page is at %s", url)
        if any(wrist.replay for wrist in config.wrist):
            # States are not kept, so those of a fast replay would be gone before the connection is up.
            gateway.publisher.connection.has_connected.wait(_REPLAY_WAITS_FOR_BROKER_S)
        log.info(
            "gateway %s runs %d wrists on model %s", config.gateway.id, len(config.wrist), models.activity.id
        )
        systemd.notify("READY=1")
        drive(
            gateway,
            signals,
            until=lambda: _replays_are_done(gateway),
            reload=lambda: _reload(gateway, args, sensors),
        )
        systemd.notify("STOPPING=1")
        failed = [wrist for wrist in gateway.wrists.values() if wrist.source.ended and wrist.source.problem]
        for wrist in gateway.wrists.values():
            if wrist.source.ended and not wrist.state_at > 0:
                log.warning(
                    "%s has no 2 s of unbroken, changing samples, so it gave no state", wrist.settings.replay
                )
    if backlog := gateway.keeper.outbox.depth:
        log.info("%d minutes wait in %s for the next start", backlog, config.gateway.state_dir)
    if failed:
        raise WristlineError(
            f"the replay of {failed[0].settings.wearer} ended early: {failed[0].source.problem}"
        )
    return 1 if gateway.keeper.outbox.lost else 0


@contextmanager
def running(config: Config, models: Models, sensors: Sensors) -> Iterator[tuple[Gateway, str | None]]:
    """A gateway ready to be driven, and the address of its page if it has one."""
    with ExitStack() as stack:
        stack.enter_context(state_folder.claim(Path(config.gateway.state_dir)))
        stack.callback(sensors.close)
        gateway = Gateway(config, models, sensors)
        stack.callback(gateway.close)
        for wrist in config.wrist:  # before anything can be pushed to them
            gateway.add(wrist)
        gateway.publisher.connection.start()
        monitor, url = Monitor(gateway), None
        if config.http.address:
            from wristline.board import Board
            from wristline.gateway.metrics import Metrics
            from wristline.web.server import WebServer

            gateway.board = Board()
            routes = Metrics(monitor).routes() | sensors.routes()
            server = WebServer(config.http.address, gateway.board, token=_page_token(config), routes=routes)
            stack.callback(server.close)
            url = server.url
        yield gateway, url


def drive(
    gateway: Gateway,
    signals: queue.SimpleQueue[int],
    until: Callable[[], bool],
    reload: Callable[[], None] | None = None,
) -> None:
    while True:
        wake_at = gateway.tick()
        if until():
            return
        try:
            number = signals.get(timeout=max(0.0, wake_at - clock.now()))
        except queue.Empty:
            continue
        if number in (signal.SIGINT, signal.SIGTERM) or reload is None:
            return
        reload()


def _prepare(
    args: argparse.Namespace, sensors: Sensors | None = None, in_use: Collection[WristSettings] = ()
) -> tuple[Config, Models, Sensors]:
    config = load_config(args)
    if sensors is None:
        replays = any(wrist.replay for wrist in config.wrist)
        sensors = Sensors(config, args.speed, read_options(args) if replays else None)
    units = {key: unit for key in ("accel_unit", "gyro_unit") if (unit := getattr(args, key))}
    config = dataclasses.replace(config, wrist=tuple(dataclasses.replace(w, **units) for w in config.wrist))
    for wrist in config.wrist:
        if wrist in in_use:
            continue
        if _is_pipe(wrist.replay) and (in_use or not all(other.replay for other in config.wrist)):
            raise WristlineError(
                f"waiting for the pipe of {wrist.wearer} would hold up the other wrists: replay a file"
            )
        sensors.check(wrist)
    settings = config.gateway
    return config, Models.load(settings.model, settings.detail, settings.detail_model), sensors


def _is_pipe(replay: str | None) -> bool:
    return replay is not None and (replay == "-" or Path(replay).is_fifo() or Path(replay).is_char_device())


def _page_token(config: Config) -> str | None:
    return given_secret(config.http.token, config.http.token_file)


def _replays_are_done(gateway: Gateway) -> bool:
    ended = all(wrist.source.ended for wrist in gateway.wrists.values())
    return ended and gateway.keeper.wait_until_drained(0.5)


def _reload(gateway: Gateway, args: argparse.Namespace, sensors: Sensors) -> None:
    try:
        config, models, _ = _prepare(args, sensors, {wrist.settings for wrist in gateway.wrists.values()})
    except (ValueError, OSError) as error:
        log.error("not reloaded, so the old settings stay: %s", error)
        return
    running_config = gateway.config
    live_keys = {key: getattr(config.gateway, key) for key in ("model", "detail", "detail_model")}
    reachable = dataclasses.replace(
        running_config, wrist=config.wrist, gateway=dataclasses.replace(running_config.gateway, **live_keys)
    )
    if reachable != config:
        log.warning("only wrists and models are reloaded; restart the gateway for the other changes")

    wanted = {wrist.wearer: wrist for wrist in config.wrist}
    for present in gateway.wrists.values():
        if new := wanted.get(present.settings.wearer):  # a new weight needs no new link
            present.settings = dataclasses.replace(present.settings, weight_kg=new.weight_kg)
    stale = [
        wrist for wrist in gateway.wrists.values() if wanted.get(wrist.settings.wearer) != wrist.settings
    ]
    gateway.remove(stale)
    gateway.publisher.forget([wrist for wrist in stale if wrist.settings.wearer not in wanted])
    gateway.change_models(models)
    kept = {wrist.settings.wearer for wrist in gateway.wrists.values()}
    for wrist in config.wrist:
        if wrist.wearer not in kept:
            gateway.add(wrist)
    log.info("reloaded: %d wrists on model %s", len(config.wrist), models.activity.id)

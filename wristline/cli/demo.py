import argparse

from wristline.settings import add_broker_arguments

EXAMPLES = """\
examples:
  wristline demo
  wristline demo --wearers 20 --seconds 60
  wristline demo --broker mqtt://localhost     # publish to your own broker

The wrists are simulated. The gateway, the model and the messages are real:
the table shows what the model makes of the signal, as heard back from MQTT.
"""

_MOST_WEARERS = 2000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--wearers", type=int, default=5, metavar="N", help="simulated couriers (default 5)")
    add("--seconds", type=float, metavar="S", help="stop after this long (default: on Ctrl-C)")
    add(
        "--http", default="127.0.0.1:0", metavar="HOST:PORT", help="the page's address (default: a free port)"
    )
    add_broker_arguments(parser, default="an embedded one")


def run(args: argparse.Namespace) -> int:
    import logging
    import queue
    import signal
    import tempfile
    from concurrent.futures import ThreadPoolExecutor
    from contextlib import ExitStack

    from wristline.board import Board
    from wristline.cli.watch import show
    from wristline.demo.broker import embedded_broker
    from wristline.demo.link import SimulatedLink
    from wristline.errors import WristlineError
    from wristline.fleet.following import follow
    from wristline.gateway import daemon
    from wristline.gateway.config import Config, GatewaySettings, HttpSettings, WristSettings
    from wristline.gateway.sensors import Sensors
    from wristline.pipeline import Models
    from wristline.settings import BrokerSettings, broker_settings
    from wristline.web.access import read_token
    from wristline_ingest import clock
    from wristline_ingest.source import LiveSource

    if not 1 <= args.wearers <= _MOST_WEARERS:
        raise WristlineError(f"--wearers must be 1 to {_MOST_WEARERS}, not {args.wearers}")
    if args.seconds is not None and not args.seconds > 0:
        raise WristlineError(f"--seconds must be above 0, not {args.seconds:g}")
    logging.getLogger("wristline").setLevel(logging.WARNING if args.broker else logging.ERROR)
    with ExitStack() as stack:
        # The environment may name a real broker, which simulated wrists must not reach unasked.
        if args.broker:
            broker = broker_settings(args)
        else:
            url = stack.enter_context(embedded_broker())
            broker = BrokerSettings(url=url, prefix=args.prefix or BrokerSettings.prefix, version="3.1.1")
        state_dir = stack.enter_context(tempfile.TemporaryDirectory(prefix="wristline-demo-"))
        http = HttpSettings(address=args.http, token=read_token())
        config = Config(gateway=GatewaySettings(id="demo", state_dir=state_dir), mqtt=broker, http=http)
        wearers, board = [f"sim-{number:02}" for number in range(1, args.wearers + 1)], Board()
        stack.enter_context(follow(broker, board, ()))
        gateway, page = stack.enter_context(daemon.running(config, Models.load(None, False), Sensors(config)))
        print(
            f"Live page: {page}\nMQTT: {broker}, topics {broker.prefix}/#\nCtrl-C stops the demo.", flush=True
        )
        for seed, wearer in enumerate(wearers):
            gateway.add(WristSettings(wearer=wearer), LiveSource(SimulatedLink(seed, clock.now() - 1)))

        stop: queue.SimpleQueue[int] = queue.SimpleQueue()
        driving = stack.enter_context(ThreadPoolExecutor(1)).submit(
            daemon.drive, gateway, stop, lambda: False
        )
        try:
            show(board, args.seconds, "wristline demo · simulated couriers, real gateway and model", wearers)
        finally:
            stop.put(signal.SIGTERM)
        driving.result()
    return 0

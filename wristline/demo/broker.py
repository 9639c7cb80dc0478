"""An MQTT broker inside this process, on loopback. It is for the demo only: it keeps nothing."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from wristline.errors import WristlineError


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Gives the broker's URL."""
    try:
        from amqtt.broker import Broker
    except ImportError:
        raise WristlineError(
            'the embedded broker is missing: `pip install ".[demo]"` in the checkout, or give --broker'
        ) from None
    for noisy in ("amqtt", "transitions", "asyncio"):
        logging.getLogger(noisy).setLevel(logging.CRITICAL)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    config = {
        "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }

    async def start() -> None:
        await Broker(config).start()

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="broker", daemon=True).start()
    try:
        asyncio.run_coroutine_threadsafe(start(), loop).result()
        yield f"mqtt://127.0.0.1:{port}"
    finally:
        loop.call_soon_threadsafe(loop.stop)

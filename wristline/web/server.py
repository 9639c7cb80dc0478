"""Serves the page on threads of its own, so that no visitor can hold up the gateway or the collector."""

import logging
import socket
import threading
import time
from collections.abc import Mapping
from typing import Any

from waitress import wasyncore
from waitress.server import create_server

from wristline.board import Board
from wristline.errors import WristlineError
from wristline.web.access import check_exposure
from wristline.web.app import App, Route
from wristline.web.page import page_routes

MAX_BODY_BYTES = 8 * 2**20
MAX_HEADER_BYTES = 32 * 2**10
MAX_CONNECTIONS = 256
PATIENCE_S = 30
"""How long a client may stay silent, or take over sending one request."""


class WebServer:
    def __init__(
        self,
        address: str,
        board: Board,
        *,
        token: str | None = None,
        routes: Mapping[str, Route] | None = None,
    ) -> None:
        host, port = check_exposure(address, token)
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listener = socket.create_server((host, port), family=family)
        except OSError as error:
            raise WristlineError(f"cannot serve the page: {error.strerror}. Try another --http.") from None
        shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
        self.url = f"http://{shown}:{listener.getsockname()[1]}/"

        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request waits
        self._sockets: dict[int, Any] = {}
        self._server: Any = create_server(
            App({**page_routes(board), **(routes or {})}, token or None),
            map=self._sockets,
            sockets=[listener],
            ident="wristline",
            connection_limit=MAX_CONNECTIONS,
            max_request_body_size=MAX_BODY_BYTES,
            max_request_header_size=MAX_HEADER_BYTES,
            channel_timeout=PATIENCE_S,
            cleanup_interval=1,
            log_socket_errors=False,
        )
        self._closing = False
        self._thread = threading.Thread(target=self._serve, name="http", daemon=True)
        self._thread.start()

    def close(self) -> None:
        if self._thread.is_alive():
            self._server.task_dispatcher.shutdown(timeout=1)
            self._server.trigger.pull_trigger(lambda: setattr(self, "_closing", True))
            self._thread.join()

    def _serve(self) -> None:
        begun: dict[object, float] = {}
        while not self._closing:
            # poll(), since select() fails once the gateway's ports have used the first 1,024 descriptors.
            wasyncore.loop(PATIENCE_S / 3, use_poll=True, map=self._sockets, count=1)
            # Waitress drops a silent client, but not one that sends a byte now and then.
            now = time.monotonic()
            sending = [channel for channel in self._server.active_channels.values() if channel.request]
            begun = {channel.request: begun.get(channel.request, now) for channel in sending}
            for channel in sending:
                if now - begun[channel.request] > PATIENCE_S:
                    channel.will_close = True
        wasyncore.close_all(self._sockets)

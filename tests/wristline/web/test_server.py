import base64
import http.client
import socket
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import pytest

from tests.support.broker import wait_for
from tests.support.fleet import at, minute
from wristline.board import Board
from wristline.errors import WristlineError
from wristline.web import server as server_module
from wristline.web.access import check_exposure, read_token
from wristline.web.app import Response, Route
from wristline.web.server import MAX_BODY_BYTES, WebServer

TOKEN = "s3cret-tökén"


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda board=None, **options: stack.enter_context(
            closing(WebServer(":0", board or Board(), **options))
        )


def ask(server, path="/", method="GET", body=None, **headers):
    with closing(http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=60)) as connection:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def test_only_loopback_names_are_served_without_a_token(serve):
    server = serve()
    assert server.url.startswith("http://127.0.0.1:")
    assert {ask(server, Host=host)[0] for host in ("localhost:1", "LOCALHOST", "[::1]:80", "127.0.0.1")} == {
        200
    }
    others = ("site.example", "localhost.example", "127.0.0.1.example", "")
    assert {ask(server, "/live.json", Host=host)[0] for host in others} == {403}


@pytest.mark.parametrize("address", ["0.0.0.0:8080", "[::]:8080", "depot.example:8080"])
def test_any_other_address_needs_a_token(address):
    with pytest.raises(WristlineError, match="WRISTLINE_HTTP_TOKEN"):
        check_exposure(address, None)
    assert check_exposure(address, TOKEN)[1] == 8080


@pytest.mark.parametrize("address", ["localhost", "localhost:http", "localhost:70000", "[::1"])
def test_a_wrong_address_is_explained(address):
    with pytest.raises(WristlineError, match="HOST:PORT"):
        check_exposure(address, None)


def test_a_port_in_use_is_explained(serve):
    with pytest.raises(WristlineError, match="in use"):
        WebServer(urlsplit(serve().url).netloc, Board())


def test_the_token_guards_all_but_public_routes(serve, tmp_path):
    (tmp_path / "token").write_text(f"{TOKEN}\r\n", "utf-8-sig")
    echo = Route(lambda request: Response(request.rest.encode() + request.body, 499), public=True)
    server = serve(token=read_token(tmp_path / "token"), routes={"POST /push/": echo})
    assert {ask(server, path)[0] for path in ("/", "/live.json", "/day", "/missing")} == {401}
    assert {ask(server, Authorization=wrong)[0] for wrong in ("Bearer s3cret", "Basic =", "Basic é", "")} == {
        401
    }
    for right in (f"Bearer {TOKEN}".encode(), b"Basic " + base64.b64encode(f"anyone:{TOKEN}".encode())):
        assert ask(server, Authorization=right, Host="depot.example")[0] == 200
    assert ask(server, "/push/abc", "POST", b"def") == (499, "abcdef")


def test_a_failing_route_does_not_log_its_path(serve, caplog):
    server = serve(routes={"POST /push/": Route(lambda _: 1 / 0)})
    assert ask(server, "/push/s3cret", "POST")[0] == 500
    assert "ZeroDivisionError" in caplog.text
    assert "s3cret" not in caplog.text


def test_a_large_body_is_refused_before_it_is_sent(serve):
    assert ask(serve(), "/", "POST", **{"Content-Length": str(MAX_BODY_BYTES + 1)})[0] == 413


def test_a_slow_client_holds_nobody_up_and_is_dropped(serve, monkeypatch):
    monkeypatch.setattr(server_module, "PATIENCE_S", 1)
    server = serve()
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as slow:
        slow.sendall(b"GET / HTTP/1.1\r\nX: ")
        assert ask(server)[0] == 200
        with pytest.raises(ConnectionError):
            wait_for(lambda: slow.sendall(b"x"))


def test_a_day_is_the_local_day_and_merges_repeats(serve):
    board = Board()
    for time in ("22:59", "23:00", "23:00", "23:05"):
        board.add_minute(minute(at(f"2025-01-02T{time}:00Z")))
    server = serve(board)
    _, view = ask(server, "/day?wearer=w-1&date=2025-01-03&tz=Europe/Berlin")
    assert "<dd>216</dd>" in view
    assert "<dd>33%</dd>" in view
    assert "No minutes" in ask(server, "/day?wearer=w-1&date=2025-01-03&source=replay")[1]
    for wrong in ("wearer=<b>", "wearer=w-1&date=9999-12-31", "wearer=w-1&date=2025-01-03&tz=Nowhere"):
        assert ask(server, f"/day?{wrong}")[0] == 400

"""The WSGI application: checks who is asking, then finds the route."""

import gzip
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import parse_qsl
from wsgiref.types import StartResponse, WSGIEnvironment

from wristline.errors import WristlineError
from wristline.web.access import TOKEN_VARIABLE, holds_token, names_loopback

log = logging.getLogger(__name__)

COMPRESS_ABOVE_BYTES = 16 * 2**10
HEADERS = [
    ("Cache-Control", "no-store"),
    ("Content-Security-Policy", "default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
]
SIGN_IN = ("WWW-Authenticate", 'Basic realm="wristline", charset="UTF-8"')


@dataclass(frozen=True, slots=True)
class Request:
    rest: str
    """What follows the prefix, on a route whose path ends in a slash."""
    query: Mapping[str, str]
    authorization: str
    body: bytes


@dataclass(frozen=True, slots=True)
class Response:
    body: bytes | str
    status: int = 200
    content_type: str = "text/plain; charset=utf-8"


@dataclass(frozen=True, slots=True)
class Route:
    answer: Callable[[Request], Response]
    """Runs on a thread of the server. A WristlineError becomes a 400."""
    public: bool = False
    """Served without the page's token: it tells nothing about anyone, or checks a token of its own."""


class App:
    def __init__(self, routes: Mapping[str, Route], token: str | None) -> None:
        """`routes` has keys such as "GET /healthz", and "POST /push/" for all that lies under /push/."""
        self._routes = routes
        self._token = token

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        response = self._respond(environ)
        body = response.body.encode() if isinstance(response.body, str) else response.body
        headers = [*HEADERS, ("Content-Type", response.content_type)]
        if len(body) > COMPRESS_ABOVE_BYTES and "gzip" in environ.get("HTTP_ACCEPT_ENCODING", ""):
            body = gzip.compress(body, 1)
            headers.append(("Content-Encoding", "gzip"))
        headers.append(("Content-Length", str(len(body))))
        if response.status == HTTPStatus.UNAUTHORIZED:
            headers.append(SIGN_IN)
        phrase = next((status.phrase for status in HTTPStatus if status == response.status), "Refused")
        start_response(f"{response.status} {phrase}", headers)
        return [] if environ["REQUEST_METHOD"] == "HEAD" else [body]

    def _respond(self, environ: WSGIEnvironment) -> Response:
        # Behind a token any name will do: a browser gives the token only to the name it was typed for.
        if self._token is None and not names_loopback(environ.get("HTTP_HOST", "")):
            return Response(f"Open this page as localhost, or set {TOKEN_VARIABLE} for other names.\n", 403)
        method = "GET" if environ["REQUEST_METHOD"] == "HEAD" else environ["REQUEST_METHOD"]
        head, slash, rest = environ["PATH_INFO"].removeprefix("/").partition("/")
        key = f"{method} /{head}{slash}"
        route = self._routes.get(key)
        authorization = environ.get("HTTP_AUTHORIZATION", "")
        if self._token and not (route and route.public) and not holds_token(authorization, self._token):
            return Response("Sign in with any user name and the page's token as the password.\n", 401)
        if route is None:
            return Response("There is nothing here.\n", 404)
        query = dict(parse_qsl(environ.get("QUERY_STRING", "")))
        try:
            return route.answer(Request(rest, query, authorization, environ["wsgi.input"].read()))
        except WristlineError as error:
            return Response(f"{error}\n", 400)
        except Exception:
            # Waitress would log the whole path, and a push path holds a token.
            log.exception("%s failed", key)
            return Response("The server failed. Its log says why.\n", 500)

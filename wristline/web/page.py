"""The routes of the live page."""

from datetime import date
from html import escape
from importlib.resources import files

from wristline.board import Board
from wristline.errors import WristlineError
from wristline.fleet.accounts import Question, minute_blocks, settle
from wristline.fleet.charts import day_view
from wristline.fleet.periods import DAY, find_zone, on_the_clock
from wristline.messages import check_id, encode
from wristline.web.app import Request, Response, Route
from wristline.web.history import History

TYPES = {
    "html": "text/html; charset=utf-8",
    "css": "text/css; charset=utf-8",
    "js": "text/javascript; charset=utf-8",
    "svg": "image/svg+xml",
}


def page_routes(board: Board) -> dict[str, Route]:
    routes = {
        f"GET /{file.name.removesuffix('index.html')}": _fixed(Response(file.read_bytes(), 200, kind))
        for file in (files("wristline.web") / "static").iterdir()
        if (kind := TYPES.get(file.name.rpartition(".")[2]))
    }
    routes["GET /live.json"] = Route(lambda _: Response(encode(board.picture()), 200, "application/json"))
    routes["GET /day"] = Route(lambda request: Response(_day(board.history, request), 200, TYPES["html"]))
    return routes


def _fixed(response: Response) -> Route:
    return Route(lambda _: response)


def _day(history: History, request: Request) -> str:
    wearer = check_id(request.query.get("wearer", ""), "wearer")
    source = check_id(request.query.get("source", "live"), "source")
    zone = find_zone(request.query.get("tz", "UTC"))
    try:
        day = date.fromisoformat(request.query.get("date", ""))
        start, end = on_the_clock(day, 0, zone), on_the_clock(day, DAY, zone)
    except (ValueError, OverflowError):
        raise WristlineError("the date must look like 2027-01-03.") from None
    blocks = minute_blocks(*history.minutes(wearer, source, start, end))
    view = "<p>No minutes were recorded on this day. That does not mean that no work was done.</p>"
    if len(blocks):
        view = day_view(settle(wearer, source, blocks, Question(zone=zone)), zone)
    return f'{view}<p class="note">Times are in {escape(zone.key)}. {escape(history.note)}</p>'

"""The page in a real browser."""

import re
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from tests.support.broker import wait_for
from tests.support.fleet import at, chromium, health, minute, state
from wristline.board import Board
from wristline.messages import WristHealth
from wristline.web.server import WebServer

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)
NOW = at("2025-01-03T09:15:00Z")


@pytest.fixture(scope="module")
def browser(program):
    with chromium(program("chromium")) as browser:
        yield browser


@pytest.fixture
def board():
    return Board(clock=lambda: 0)


@pytest.fixture
def server(board):
    with closing(WebServer(":0", board, token="letmein")) as server:
        yield server


@pytest.fixture
def page(browser, server):
    """A phone in Berlin that has signed in. A script error or a request to another site fails the test."""
    faults = []
    with browser.new_context(
        viewport={"width": 360, "height": 740},
        timezone_id="Europe/Berlin",
        http_credentials={"username": "", "password": "letmein"},
    ) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
        page.goto(server.url)
        yield page
    assert not faults


def fits(page, selector="html"):
    return page.locator(selector).evaluate("element => element.scrollWidth <= element.clientWidth")


def test_a_card_follows_its_wearer_and_opens_their_day(page, board):
    expect(page.get_by_text("No wearers yet")).to_be_visible()
    board.add_health(health(WristHealth("w-1", "ble", True, "Polar", 52.1, 80), backlog=12))
    board.add_states([state(NOW * 60)])
    card = page.locator(".card")
    for words in ("Walking", "3.5 MET", "Level 2", "108 steps/min", "Bluetooth · 52 Hz · battery 80%"):
        expect(card).to_contain_text(words)
    expect(page.locator(".gateway")).to_contain_text("12 minutes")
    board.add_states([state(NOW * 60 + 1, "upstairs")])
    expect(card).to_contain_text("Upstairs")
    expect(card.locator(".strip path.upstairs")).to_have_count(1)

    for n in (20, 10):
        board.add_minute(minute(NOW - n))
    card.get_by_role("button").press("Enter")
    day = page.get_by_role("dialog")
    for words in ("216", "18%", "09:55", "Europe/Berlin"):
        expect(day).to_contain_text(words)
    assert fits(page, "dialog")
    day.get_by_label("The day before").click()
    expect(day).to_contain_text("No minutes were recorded")


def test_a_failing_sensor_says_why_as_text_and_a_replay_is_labelled(page, board):
    reason = "the port <img src=x> is unplugged"
    board.add_health(
        health(WristHealth("w" * 64, "serial", False, problem=reason), problems=["the disk is full"])
    )
    board.add_states([state(NOW * 60, "constructor", source="replay")])
    expect(page.locator(".card .tag").first).to_have_text("replay")
    page.get_by_role("button", name="Needs attention").click()
    expect(page.locator(".card .problem")).to_have_text("The port <img src=x> is unplugged.")
    expect(page.locator(".card .activity")).to_have_text("No data")
    expect(page.locator(".gateway")).to_contain_text("The disk is full.")
    assert fits(page)


def test_it_says_when_the_server_is_gone_and_recovers_after_a_restart(page, board, server):
    board.add_states([state(NOW * 60, wearer="before")])
    expect(page.locator(".card .name")).to_have_text("before")
    server.close()
    expect(page.get_by_role("status")).to_contain_text("Connection lost")
    fresh = Board()
    fresh.add_states([state(NOW * 60, wearer="after")])
    with closing(WebServer(urlsplit(server.url).netloc, fresh, token="letmein")):
        expect(page.locator(".card .name")).to_have_text("after")
        expect(page.get_by_role("status")).to_have_text("Live")


def test_one_of_500_wearers_is_found(page, board):
    board.add_states([state(NOW * 60, wearer=f"w-{number:03}") for number in range(500)])
    expect(page.locator(".card")).to_have_count(500)
    page.get_by_role("searchbox").fill("W-417")
    expect(page.locator(".card .name")).to_have_text("w-417")
    expect(page.locator(".card .strip path.walk")).to_have_count(1)
    page.get_by_role("searchbox").fill("")
    expect(page.locator(".card .name")).to_have_text([f"w-{number:03}" for number in range(500)])


def test_the_demo_prints_the_address_of_a_page_that_works(browser, spawn):
    demo = spawn("demo", "--wearers", 2, "--http", "127.0.0.1:0")
    with browser.new_page() as page:
        page.goto(wait_for(lambda: re.search(r"http://\S+(?=\n)", demo.output()), "the address")[0])
        expect(page.locator(".card .tag")).to_have_text(["simulated"] * 2)
        expect(page.locator(".card .level").first).to_contain_text("Level")
        expect(page.locator(".gateway")).to_contain_text("2 of 2 sending")

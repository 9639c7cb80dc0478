import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from tests.support.broker import wait_for
from tests.support.fleet import health, minute, publish, state
from wristline import board as board_module
from wristline.board import Board
from wristline.fleet.live_table import live_table
from wristline.messages import WristHealth, encode
from wristline.web import history


@pytest.fixture
def time():
    return [0.0]


@pytest.fixture
def board(time):
    return Board(clock=lambda: time[0])


def only(board):
    [wearer] = board.picture().wearers
    return wearer


def test_a_gap_and_a_late_second_land_where_they_belong(board):
    board.add_states([state(1000), state(1003, "sit"), state(1001, "cycling")])
    assert (only(board).activity, only(board).timeline[-5:]) == ("sit", "-wo-s")


def test_silence_is_no_data_and_never_the_last_activity(board, time):
    board.add_states([state(1000, "sit")])
    time[0] = 10
    wearer = only(board)
    assert (wearer.activity, wearer.met, wearer.timeline[-11:]) == ("no_data", None, "s----------")
    assert "stopped sending" in wearer.problem
    time[0] = 25 * 3600
    assert not board.picture().wearers


def test_a_clock_that_is_set_back_does_not_freeze_the_card(board, time):
    board.add_states([state(1000, "sit")])
    time[0] = 4
    board.add_states([state(940, "run")])
    assert only(board).activity == "run"


def test_a_replay_gets_a_card_of_its_own(board):
    board.add_states([state(1000, "sit"), state(1000, "run", source="replay")])
    board.add_health(health(WristHealth("w-1", "replay", True)))
    cards = [(card.source, card.activity, card.gateway) for card in board.picture().wearers]
    assert cards == [("live", "sit", None), ("replay", "run", "depot-1")]


def test_the_gateway_that_hears_a_wearer_speaks_for_them(board):
    board.add_health(health(WristHealth("w-1", "ble", False, problem="out of range"), gateway="a"))
    board.add_health(health(WristHealth("w-1", "ble", True), gateway="b"))
    assert (only(board).gateway, only(board).problem) == ("b", None)
    board.add_message("wristline/gateway/b/status", b"offline")
    assert (only(board).gateway, only(board).problem) == ("a", "out of range")


def test_a_silent_gateway_is_offline(board, time):
    board.add_health(health(WristHealth("w-1", "ble", True, battery_percent=80)))
    time[0] = 60
    assert (only(board).sensor, only(board).problem) == (None, "its gateway, depot-1, is offline")


@given(st.sampled_from(["state", "detail", "minute", "health", "status", "x"]), st.binary())
def test_garbage_is_ignored(kind, payload):
    board = Board()
    board.add_message(f"wristline/w-1/{kind}", payload)
    board.add_message("wristline/w-1/state", encode(state(0)).replace(b"-01-01", b"-13-01"))
    assert not board.picture().wearers


def test_memory_is_bounded(board, monkeypatch):
    monkeypatch.setattr(board_module, "MAX_WEARERS", 3)
    monkeypatch.setattr(history, "MAX_HOURS", 50)
    for hour in range(60):
        board.add_minute(minute(hour * 60))
    assert board.history.minutes("w-1", "live", 0, 3600)[0].tolist() == list(range(12 * 60, 3600, 60))
    for number in range(50):
        board.add_minute(minute(0, wearer=f"x-{number}"))
        board.add_states([state(0, wearer=f"x-{number}")])
    assert len(board.history.wearers()) == 50
    assert len(board.picture().wearers) == 3
    assert board.picture().notices == ["only 3 wearers are shown"]


def test_the_table_fits_the_terminal_and_shows_failing_sensors_first_as_plain_text(board):
    board.add_states([state(1000, wearer=f"w-{number:03}") for number in range(500)])
    board.add_health(health(WristHealth("w-400", "ble", False, problem="[red]gone\x1b[2J")))
    console = Console(width=80, color_system=None)
    with console.capture() as capture:
        console.print(live_table(board.picture(), "title", (), 80, 24))
    assert len(capture.get().splitlines()) <= 24
    assert "w-400: [red]gone [2J" in capture.get()
    assert "steps/min" in capture.get()


def test_watch_shows_what_the_broker_carries(spawn, mosquitto):
    watch = spawn("watch", "--broker", mosquitto.url)
    message = ("wristline/w-1/state", encode(state(1000, "upstairs")))
    wait_for(lambda: publish(mosquitto.port, [message]) or "upstairs" in watch.output())
    watch.terminate()
    assert watch.wait() == 0

import pytest

from tests.support.boards import Pty
from tests.support.wrists import Player, simulated_walk, text_lines
from wristline_ingest.recordings import write_recording

CLOCKED_START_S = 1_798_967_700  # 2027-01-03T09:15:00Z


@pytest.fixture
def plug_in(tmp_path):
    """plug_in("a", "b") gives ports that print a simulated walk at 25 Hz, unless given other lines."""
    players = []

    def plug(*names, lines=None, rate_hz=25):
        ports = [Pty(tmp_path / f"tty-{name}") for name in names]
        players.append(Player(ports, lines or text_lines(simulated_walk(10).values), rate_hz))
        return ports

    yield plug
    for player in players:
        player.stop()
        for port in player.ports:
            port.unplug()


@pytest.fixture
def recording(tmp_path):
    """150 s of simulated walking from 09:15:00 UTC."""
    write_recording(tmp_path / "walk.csv", simulated_walk(150, start_s=CLOCKED_START_S))
    return tmp_path / "walk.csv"

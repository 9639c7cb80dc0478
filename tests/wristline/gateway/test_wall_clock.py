from types import SimpleNamespace

import pytest

from wristline.gateway import wall_clock
from wristline.gateway.wall_clock import WallClock

NOW = 1_800_000_000


@pytest.fixture
def host(monkeypatch, tmp_path):
    host = SimpleNamespace(wall=NOW + 0.25, timesyncd=tmp_path / "timesync")
    monkeypatch.setattr(wall_clock, "time", SimpleNamespace(time=lambda: host.wall))
    monkeypatch.setattr(wall_clock, "clock", SimpleNamespace(now=lambda: 100.0))
    monkeypatch.setattr(wall_clock, "_TIMESYNCD", host.timesyncd)
    return host


def test_beats_fall_on_whole_seconds(host):
    assert WallClock().next_beat(100.0) == pytest.approx(100.75)


@pytest.mark.parametrize(("jump_s", "published"), [(3600, True), (30, True), (-30, False), (-86400, True)])
def test_a_jump_is_followed_and_moves_unsent_minutes(host, jump_s, published):
    wall = WallClock()
    host.wall += jump_s + 0.3
    assert wall.follow(anything_published=published, idle=False) == wall.step_s == jump_s
    assert wall.follow(anything_published=published, idle=False) == wall.ahead_s == 0


def test_a_small_jump_back_waits_until_nobody_is_recorded(host):
    wall = WallClock()
    host.wall -= 30
    for _ in range(5):
        assert wall.follow(anything_published=True, idle=False) == wall.step_s == 0
    assert wall.ahead_s == 30
    for _ in range(40):
        wall.follow(anything_published=True, idle=True)
    assert (wall.step_s, wall.ahead_s) == (-30, 0)


def test_a_box_that_boots_in_the_past_counts_on_from_its_last_record(host):
    host.timesyncd.mkdir()
    wall = WallClock(last_recorded=NOW + 3000)
    assert wall.follow(anything_published=False, idle=True) == 0
    assert wall.step_s == 3000
    host.wall += 50_000
    assert wall.follow(anything_published=True, idle=False) == 47_000


def test_a_record_from_the_far_future_does_not_overrule_a_set_clock(host):
    assert WallClock(last_recorded=NOW + 86400).step_s == 0

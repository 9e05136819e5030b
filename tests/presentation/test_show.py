"""The paradigm on a screen whose clock is simulated, with its markers on real LSL."""

import math
from collections import Counter

import numpy as np
import pylsl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from realtime.presentation.logbook import Logbook
from realtime.presentation.pacing import Command
from realtime.presentation.schedule import Schedule
from realtime.presentation.settings import Paradigm
from realtime.presentation.show import Show
from realtime.stimuli.table import read_stimulus_table
from tests.support.lab import PATIENCE_S
from tests.support.signals import read_lines


class SimulatedScreen:
    """It misses two refreshes at each flip in `stalls`, and gives `presses` by the count of flips."""

    def __init__(self, refresh_hz=60.0, synced=True, stalls=(), presses=None):
        self.refresh_hz, self._synced, self._stalls = refresh_hz, synced, stalls
        self._presses, self._time_s, self.flips = {0: Command.GO} | (presses or {}), 100.0, []

    def flip(self, scene):
        self._time_s += 0.001 + (2 / self.refresh_hz if len(self.flips) in self._stalls else 0)
        if self._synced:
            self._time_s = math.ceil(self._time_s * self.refresh_hz) / self.refresh_hz
        self.flips.append((self._time_s, scene))
        return self._time_s

    def commands(self):
        return [self._presses.pop(count) for count in sorted(self._presses) if count <= len(self.flips)]

    def prepare(self, showings):
        pass

    def now(self):
        return self._time_s

    def sleep(self, duration_s):
        self._time_s += max(duration_s, 1e-6)


def present(screen, table_path, folder, resume=False, **settings):
    table, paradigm = read_stimulus_table(table_path), Paradigm(**{"repetitions": 5, "targets": 0} | settings)
    logbook = Logbook(folder, table, paradigm, resume=resume)
    show = Show(screen, Schedule(table, paradigm), paradigm, logbook, unattended=False)
    inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", "bicap-present", timeout=PATIENCE_S)[0], recover=False)
    inlet.open_stream(PATIENCE_S)
    show.run()
    logbook.close()
    texts, stamps_s = inlet.pull_chunk(0.3, 10_000)
    show.close()
    return [(text, stamp_s) for (text,), stamp_s in zip(texts, stamps_s, strict=True)], read_lines(
        folder / "presentation.jsonl"
    )


@pytest.mark.parametrize(("refresh_hz", "frames"), [(60, 6), (120, 12), (144, 14)])
def test_pictures_last_whole_frames_and_markers_carry_their_flips(six_pictures, tmp_path, refresh_hz, frames, caplog):
    screen = SimulatedScreen(refresh_hz)
    markers, _ = present(screen, six_pictures, tmp_path)
    first_flips = {}
    for time_s, scene in screen.flips:
        first_flips.setdefault(scene.showing, time_s)
    del first_flips[None]
    assert markers == [(showing.marker, time_s) for showing, time_s in first_flips.items()]
    assert set(Counter(scene.showing for _, scene in screen.flips if scene.showing).values()) == {frames}
    np.testing.assert_allclose(np.diff([stamp_s for _, stamp_s in markers[:20]]), 2 * frames / refresh_hz)
    assert ("on for 97 ms" in caplog.text) == (refresh_hz == 144)


def test_dropped_frames_are_logged_and_made_up_for(six_pictures, tmp_path):
    markers, events = present(SimulatedScreen(stalls=[171]), six_pictures, tmp_path)
    assert [event["frames"] for event in events if event["event"] == "dropped"] == [2]
    np.testing.assert_allclose(np.diff([stamp_s for _, stamp_s in markers[:20]]), 0.2)


def test_without_vertical_sync_the_clock_keeps_time(six_pictures, tmp_path, caplog):
    markers, events = present(SimulatedScreen(synced=False), six_pictures, tmp_path)
    assert "no vertical sync" in caplog.text
    assert not events[0]["vertical_sync"]
    np.testing.assert_allclose(np.diff([stamp_s for _, stamp_s in markers[:20]]), 0.2, atol=1e-4)


def test_a_target_is_added_and_its_answer_is_logged(six_pictures, tmp_path):
    markers, events = present(SimulatedScreen(presses={470: Command.YES}), six_pictures, tmp_path, targets=1)
    texts = Counter(text for text, _ in markers)
    assert texts == {"Comment/target": 2, "Response/yes": 1} | dict.fromkeys("123456", 5)
    assert [(e["answer"], e["target"]) for e in events if e["event"] == "response"] == [(True, True), (None, True)]


def test_missed_questions_are_warned_of_and_counted_across_a_resume(six_pictures, tmp_path, caplog):
    present(SimulatedScreen(presses={470: Command.NO, 600: Command.QUIT}), six_pictures, tmp_path, targets=1)
    present(SimulatedScreen(), six_pictures, tmp_path, resume=True, targets=1)
    warnings = [r.getMessage() for r in caplog.records if r.levelname == "WARNING" and "Attention" in r.getMessage()]
    assert len(warnings) == 2
    assert "0 right, 1 wrong, 0 unanswered. The last one was missed" in warnings[0]
    assert "0 right, 1 wrong, 1 unanswered. The last 2 were missed" in warnings[1]


def test_a_presentation_lasts_as_long_as_was_said(six_pictures, tmp_path):
    present(screen := SimulatedScreen(), six_pictures, tmp_path, repetitions=55, targets=1)
    lasted_s = screen.flips[-1][0] - screen.flips[0][0]
    assert Paradigm(targets=1).duration_s(330) == pytest.approx(lasted_s, rel=0.03)


def test_a_resumed_presentation_shows_the_rest(six_pictures, tmp_path):
    whole, _ = present(SimulatedScreen(), six_pictures, tmp_path / "whole")
    first, _ = present(SimulatedScreen(presses={250: Command.QUIT}), six_pictures, tmp_path / "parts")
    rest, _ = present(SimulatedScreen(), six_pictures, tmp_path / "parts", resume=True)
    assert 0 < len(first) < 20
    assert [text for text, _ in first + rest] == [text for text, _ in whole]


@given(repetitions=st.integers(1, 30), seed=st.integers(0, 99))
def test_the_schedule_is_seeded_and_balanced(six_pictures, repetitions, seed):
    table = read_stimulus_table(six_pictures)
    order, same, other = (
        [showing.marker for showing in Schedule(table, Paradigm(repetitions=repetitions, seed=s)).order]
        for s in (seed, seed, seed + 1)
    )
    assert order == same
    assert order != other or repetitions == 1
    assert Counter(order) == dict.fromkeys("123456", repetitions)


def test_seven_degrees():
    assert Paradigm(distance_cm=57.3).size_px(100) == 701

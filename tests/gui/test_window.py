"""The real window, offscreen, on a real session."""

from dataclasses import replace

import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QLabel

from gui.display import require_qt
from gui.theme import DARK, REVISED, apply_theme
from gui.window import SessionWindow
from realtime.errors import UserError
from tests.support.lab import Lab, has_recorded, has_records, listening
from tests.support.signals import first_trials, read_lines

WAIT_MS = 60_000


@pytest.fixture
def open_window(qtbot):
    def make(session):
        apply_theme(DARK)
        window = SessionWindow(session)
        qtbot.addWidget(window)
        window.show()
        return window

    return make


def column(window, number):
    model = window.results.history.model
    return [model.index(row, number).data() for row in range(model.rowCount())]


def test_it_shows_what_the_session_wrote_even_after_a_stall(qtbot, open_window, viewing, make_setup, tmp_path):
    setup = make_setup()
    with Lab(viewing.stream) as lab, listening(setup, tmp_path) as session:
        window = open_window(session)
        lab.connected()
        items = list(viewing.replay(0.05))
        lab.send(items[:100])
        qtbot.waitUntil(lambda: 0 < window.header.progress.value() < 50, timeout=WAIT_MS)
        assert window.header.state.text() == "Calibrating"
        lab.send(items[100:])  # Qt's loop stands still meanwhile
        has_records(session, 120)
    window.refresh()

    records, revisions = read_lines(tmp_path / "trials.jsonl"), read_lines(tmp_path / "revisions.jsonl")
    last, retrieval = [record for record in records if "top" in record][-1], window.results.retrieval
    assert [card.face.name for card in retrieval.ranking] == last["top"]
    assert retrieval.shown.face.name == setup.truth[last["marker"]]
    assert not any(card.face.picture.isNull() for card in (retrieval.shown, *retrieval.ranking))
    assert len(column(window, 0)) == len(records) == 120
    assert sum(REVISED in text for text in column(window, 3)) == len({r["trial"] for r in revisions}) > 0
    assert f"top-1 {session.summary['accuracy']['top1']:.0%}" in window.results.accuracy.title.text()
    assert window.header.simulated.isVisible()
    assert "ms on CPU" in window.header.figures.text()
    assert len(window.eeg.lines.markers) > 10

    window.results.history.table.selectRow(119)
    window.refresh()
    assert [card.face.name for card in retrieval.ranking] == records[0]["top"]


def test_names_stay_text_and_cannot_stretch_it(open_window, viewing, make_setup, tmp_path):
    setup, short = make_setup(None, calibration_trials=2), first_trials(viewing, 5)
    ids = tuple(f"<img src=x><b>{name}" + "w" * 300 for name in setup.gallery.ids)
    setup = replace(setup, gallery=replace(setup.gallery, ids=ids))
    with Lab(replace(short.stream, name="<h1>amp" + "w" * 300)) as lab, listening(setup, tmp_path) as session:
        window = open_window(session)
        lab.connected()
        lab.send(short.replay())
        has_records(session, 5)
    window.refresh()
    assert "<img src=x><b>" in window.results.retrieval.title.text()
    assert {label.textFormat() for label in window.findChildren(QLabel)} == {Qt.TextFormat.PlainText}
    assert window.minimumSizeHint().width() < 1366
    assert "needs a stimulus table" in window.results.accuracy.remark.text()


def test_a_session_that_only_records_shows_its_eeg(open_window, viewing, tmp_path):
    short = first_trials(viewing, 10)
    with Lab(short.stream) as lab, listening(None, tmp_path) as session:
        window = open_window(session)
        lab.connected()
        lab.send(short.replay())
        has_recorded(session, short.duration_s)
        window.refresh()
        assert window.header.state.text() == "Recording"
    assert [marker.text for marker in window.eeg.lines.markers] == [marker.text for marker in short.markers]


def test_a_qt_that_cannot_start_is_a_message(monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "absent")
    with pytest.raises(UserError, match="--headless"):
        require_qt(offscreen=False)

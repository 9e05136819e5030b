"""The real window, offscreen, on a real session."""

from dataclasses import replace

import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QLabel

from bicap.api.running import live_session
from gui.application import size_window
from gui.display import require_qt
from gui.live.view import LiveView
from gui.theme import DARK, REVISED, apply_theme
from realtime.decoding.inputs import Pause
from realtime.eeg.rig import Rig
from realtime.errors import UserError
from realtime.live.session import LiveSession
from realtime.scoring.wording import percent
from realtime.stimuli.table import read_stimulus_table
from tests.support.faults import with_fault
from tests.support.lab import Lab, has_recorded, has_records, line_count, listening, until
from tests.support.signals import between, first_trials, noise, read_lines, simulated_viewing

WAIT_MS = 60_000


@pytest.fixture
def open_window(qtbot):
    def make(session):
        apply_theme(DARK)
        window = LiveView(session)
        size_window(window)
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
    accuracy = session.summary.accuracy
    rate = f"{percent(accuracy.top1, accuracy.top1_interval)} of {accuracy.answers}"
    assert window.results.accuracy.title.text() == f"Single trials: {rate}"
    assert window.header.simulated.isVisible()
    assert "ms on CPU" in window.header.figures.text()
    assert len(window.eeg.lines.markers) > 10

    window.results.history.table.selectRow(119)
    window.refresh()
    assert [card.face.name for card in retrieval.ranking] == records[0]["top"]


def test_names_stay_text_and_cannot_stretch_it(open_window, viewing, make_setup, tmp_path):
    setup, short = make_setup(None, calibration_trials=2), first_trials(viewing, 5)
    ids = tuple(f"<img src=x><b>{name}" + "w" * 300 for name in setup.gallery.ids)
    setup = setup.using(replace(setup.candidates, gallery=replace(setup.gallery, ids=ids)))
    with Lab(replace(short.stream, name="<h1>amp" + "w" * 300)) as lab, listening(setup, tmp_path) as session:
        window = open_window(session)
        lab.connected()
        lab.send(short.replay())
        has_records(session, 5)
    window.refresh()
    assert "<img src=x><b>" in window.results.retrieval.title.text()
    assert {label.textFormat() for label in window.findChildren(QLabel)} == {Qt.TextFormat.PlainText}
    assert window.width() < 1366
    assert window.header.figures.geometry().right() < window.header.width() <= window.width()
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
    assert [marker.text for marker in window.eeg.lines.markers] == 2 * [marker.text for marker in short.markers]
    assert window.eeg.shown == [channel.label for channel in short.stream.channels]
    window.refresh()
    assert window.header.figures.text() == "10 usable, 0 refused"
    assert not window.alarm.isVisible()


def test_the_warning_of_a_lost_stream_goes_when_it_is_back(qtbot, open_window, viewing, tmp_path):
    with Lab(viewing.stream) as lab, listening(None, tmp_path) as session:
        window = open_window(session)
        lab.connected()
        lab.send(between(viewing, 0, 0.5).replay())
        has_recorded(session, 0.5)
        lab.eeg = None
        qtbot.waitUntil(lambda: "⚠" in window.notice.text() and window.alarm.isVisible(), timeout=WAIT_MS)
        lab.start_eeg()
        lab.connected()
        lab.send(between(viewing, 0.5, 1).replay())
        qtbot.waitUntil(lambda: "⚠" not in window.notice.text(), timeout=WAIT_MS)


def test_a_large_cap_scrolls_and_rescales_and_stray_markers_raise_an_alarm(qtbot, open_window, six_pictures, tmp_path):
    names = [f"E{number}" for number in range(1, 257)]
    recording = noise(names, duration_s=4.0)
    recording = replace(recording, markers=tuple(replace(marker, text="<b>x") for marker in recording.markers))
    session = LiveSession(None, Rig(), tmp_path, table=read_stimulus_table(six_pictures))
    with Lab(recording.stream) as lab:
        session.start()
        try:
            window = open_window(session)
            lab.connected()
            lab.send(recording.replay())
            qtbot.waitUntil(lambda: "found only '<b>x'" in window.alarm.loud.text(), timeout=WAIT_MS)
        finally:
            session.stop()
            session.wait()
    eeg = window.eeg
    assert "(1, 2, 3, 4, 5, 6)" in window.alarm.loud.text()
    assert "Usable trials: 0" in window.counts.text()
    first = eeg.shown
    eeg.scroll_bar.setValue(eeg.scroll_bar.maximum())
    assert 128 <= len(first) < 256
    assert {*first, *eeg.shown} == set(names)
    spacing_uv, size = eeg.spacing_uv, eeg.curve.yData[:200].std()
    press(qtbot, window, Qt.Key.Key_Down)
    assert eeg.spacing_uv == eeg.scale.currentData() > spacing_uv
    assert eeg.curve.yData[:200].std() == pytest.approx(size * spacing_uv / eeg.spacing_uv)
    press(qtbot, window, Qt.Key.Key_0)
    assert eeg.spacing_uv == spacing_uv


def test_the_operator_answers_an_alarm(qtbot, open_window, viewing, make_setup, tmp_path):
    broken = viewing
    for name in (flat := ["O1", "Oz", "O2"]):  # one more than the model's 17 can do without
        broken = with_fault(broken, name, "flat", 6.3)

    def play(start_s, stop_s, condition):
        lab.send(between(broken, start_s, stop_s).replay())
        qtbot.waitUntil(condition, timeout=WAIT_MS)

    with Lab(viewing.stream) as lab, listening(make_setup(calibration_trials=10), tmp_path) as session:
        window = open_window(session)
        lab.connected()
        play(0, 16.7, lambda: "Oz, O2 are flat" in window.alarm.loud.text() and "refused" in window.alarm.loud.text())
        assert window.alarm.loud.isVisible()
        assert (window.header.state.text(), window.header.progress.text()) == ("Refusing trials", "Answers are missing")
        window.set_audience(True)
        window.refresh()
        assert not window.alarm.loud.isVisible()
        assert window.alarm.quiet.isVisible()
        assert "Check O1, Oz, O2" in window.alarm.quiet.text()
        window.set_audience(False)

        has_records(session, 60)
        press(qtbot, window, Qt.Key.Key_K)
        check = window.operating.check
        play(16.7, 17.0, lambda: check.head.quality is not None)
        assert check.verdict.title.text() == "60 of 63 electrodes are good"
        for name in flat:
            check.rows[name].setCheckState(3, Qt.CheckState.Checked)
        check.close()
        press(qtbot, window, Qt.Key.Key_N)
        qtbot.keyClicks(window.operating.note.line, "<b>gel")
        qtbot.keyClick(window.operating.note.line, Qt.Key.Key_Return)
        until(lambda: line_count(tmp_path / "controls.jsonl") == 5)
        play(17.0, 21.9, lambda: window.header.state.text() == "Decoding" and not window.alarm.isVisible())
        has_records(session, 80)
        assert window.header.marked.text() == "Marked bad: O1, Oz, O2"
        press(qtbot, window, Qt.Key.Key_4)
        qtbot.waitUntil(lambda: len(window.all_electrodes.shown) == 63)

    assert {label.textFormat() for label in window.findChildren(QLabel)} == {Qt.TextFormat.PlainText}
    assert read_lines(tmp_path / "controls.jsonl")[1:] == [
        *({"after_trial": 60, "action": "mark_bad", "electrode": name} for name in flat),
        {"after_trial": 60, "action": "note", "text": "<b>gel"},
    ]
    assert [r["status"] for r in read_lines(tmp_path / "trials.jsonl")[20:80]] == ["rejected"] * 40 + ["decoded"] * 20


def test_a_qt_that_cannot_start_is_a_message(monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "absent")
    with pytest.raises(UserError, match="--headless"):
        require_qt(offscreen=False)


def press(qtbot, window, key, modifier=Qt.KeyboardModifier.ControlModifier):
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)
    qtbot.keyClick(window, key, modifier)


def test_pause_recalibrate_and_another_gallery(qtbot, open_window, viewing, make_setup, bicap, tmp_path):
    setup, out = make_setup(calibration_trials=10), tmp_path / "live"
    half = {name: getattr(setup.gallery, name)[::2] for name in ("ids", "embeddings", "thumbnails", "seen")}
    (tmp_path / "half.gallery").write_bytes(replace(setup.gallery, **half).to_bytes())
    (tmp_path / "other.gallery").write_bytes(replace(setup.gallery, model_id="other").to_bytes())
    # Sequences of 20 pictures begin every 5.2 s. Each part ends when its last trial has been decided.
    parts = iter([between(viewing, 0, 6.3), *(between(viewing, 6.3 + 5.2 * n, 11.5 + 5.2 * n) for n in range(4))])

    with Lab(viewing.stream) as lab, listening(setup, out) as session:
        window = open_window(session)
        lab.connected()

        def twenty_more(controls):
            until(lambda: line_count(out / "controls.jsonl") == controls)
            done = line_count(out / "trials.jsonl")
            lab.send((part := next(parts)).replay())
            has_recorded(session, part.stamps_s[-1])
            has_records(session, done + 20)
            window.refresh()

        twenty_more(1)
        session.request(Pause())  # as a script would
        twenty_more(2)
        assert (window.header.state.text(), window.toolbar.pause.isChecked()) == ("Paused", True)
        press(qtbot, window, Qt.Key.Key_P)
        twenty_more(3)
        press(qtbot, window, Qt.Key.Key_R)
        twenty_more(4)
        window.toolbar.use_gallery(tmp_path / "other.gallery")
        assert "made for another model" in window.notice.text()
        window.toolbar.use_gallery(tmp_path / "half.gallery")
        twenty_more(5)

    records = read_lines(out / "trials.jsonl")
    window_then_decoded = ["calibration"] * 10 + ["decoded"] * 10
    assert [r["status"] for r in records] == [
        *window_then_decoded, *["dropped"] * 20, *["decoded"] * 20, *window_then_decoded, *["decoded"] * 20,
    ]  # fmt: skip
    assert {name for record in records[80:] for name in record["top"]} <= set(half["ids"])
    assert len(column(window, 0)) == 20
    assert session.summary.accuracy.candidates == 100
    assert bicap("report", out).status == 0
    assert "trials 1 to 80" in (page := (out / "report.html").read_text())
    assert "simulated EEG, 100 candidates" in page
    resumed = live_session(None, {"resume": out, "device": "cpu"})
    assert resumed.setup.gallery.ids == half["ids"]


def test_the_wall_fills_and_the_audience_sees_it(qtbot, open_window, demo_table, make_setup, tmp_path):
    few = demo_table.with_name("twelve.csv")
    few.write_text("\n".join(demo_table.read_text().splitlines()[:13]))
    repeats = simulated_viewing(few, trials=120)
    with Lab(repeats.stream) as lab, listening(make_setup(few), tmp_path) as session:
        window = open_window(session)
        lab.connected()
        lab.send(repeats.replay())
        has_records(session, 120)
    window.refresh()
    last = {r["marker"]: r["accumulated"] for r in read_lines(tmp_path / "trials.jsonl") if "top" in r}
    results = window.results
    assert results.wall.title.text() == f"Gallery wall: {sum(a['settled'] for a in last.values())} of 12 settled"
    assert len(results.retrieval.firming.steps) >= 9
    assert len(results.repetitions.top1.yData) == 4
    assert (
        results.hubness.before.yData.sum() == results.hubness.after.yData.sum() == 5 * session.summary.accuracy.answers
    )

    press(qtbot, window, Qt.Key.Key_F11, Qt.KeyboardModifier.NoModifier)
    assert window.isFullScreen()
    assert results.wall.isVisible()
    assert not window.toolbar.isVisible()
    dark = window.grab().toImage().pixelColor(2, 2).lightness()
    press(qtbot, window, Qt.Key.Key_T)
    qtbot.waitUntil(lambda: dark < 60 < 200 < window.grab().toImage().pixelColor(2, 2).lightness())
    press(qtbot, window, Qt.Key.Key_Escape, Qt.KeyboardModifier.NoModifier)
    assert not window.isFullScreen()

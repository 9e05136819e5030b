"""The guided session, driven as an experimenter would drive it."""

import json
import shutil
from dataclasses import replace

import pytest
from PyQt6.QtCore import QProcess, Qt
from PyQt6.QtWidgets import QFileDialog

from gui.application import size_window
from gui.workstation.window import Workstation
from realtime.eeg.stream import Marker
from realtime.guided.choices import Choices, choices_file, save_choices
from realtime.presentation.logbook import folder_beside, read_events
from realtime.presentation.settings import Paradigm
from realtime.recordings.mne_files import write_simulated_fif
from realtime.stimuli.table import read_stimulus_table
from realtime.store.settings import read_settings
from tests.support.lab import Lab
from tests.support.pictures import picture_folder
from tests.support.questions import answer, question
from tests.support.signals import first_trials, read_lines

WAIT_MS = 180_000
QUICK = Paradigm(fixation_ms=200, wait_ms=0, response_ms=0, on_ms=60, off_ms=60, sequence=60, targets=0)


@pytest.fixture
def launch(qtbot, tmp_path):
    windows = []

    def make(**saved):
        save_choices(Choices(sessions=str(tmp_path / "sessions"), **saved))
        window = Workstation()
        windows.append(window)
        size_window(window)
        window.show()
        return window

    yield make
    for window in windows:
        window.close_soon()
        qtbot.waitUntil(window.isHidden)
        window.deleteLater()


def shown(session):
    return [event["marker"] for event in read_events(folder_beside(session)) if event["event"] == "picture"]


def run_session(qtbot, window):
    window.setup.go.click()
    assert window.pages.currentWidget() is window.check, window.notice.text()
    qtbot.waitUntil(lambda: window.check.head.quality is not None, timeout=WAIT_MS)
    window.check.go.click()
    if window.running.presenter is not None:
        qtbot.waitUntil(window.running.start_pictures.isEnabled, timeout=WAIT_MS)
        window.running.start_pictures.click()
    qtbot.waitUntil(lambda: window.running is None and window.done.report.isEnabled(), timeout=WAIT_MS)
    assert (window.done.folder / "report.html").exists()
    return json.loads((window.done.folder / "summary.json").read_text())


def test_from_a_folder_of_pictures_to_decoding_with_an_own_model(qtbot, launch, demo_table, tmp_path):
    (pictures := tmp_path / "my pictures").mkdir()
    for number in (1, 50, 100, 150):
        shutil.copy(demo_table.with_name(f"{number}.webp"), pictures / f"thing {number}.webp")
    window = launch(paradigm=QUICK)
    window.setup.source.setCurrentIndex(2)
    window.setup.pictures.edit.setText(f'"{pictures}"')
    window.setup.numbers["repetitions"].setValue(40)
    assert window.setup.learn.isChecked()
    learnt = run_session(qtbot, window)["accuracy"]
    assert learnt["answers"] > 80
    assert learnt["top1"] > 0.4
    window.done.use_learnt.click()
    assert window.setup.model.text() == str(window.done.folder / "model.bicap")
    assert not window.setup.learn.isChecked()

    assert "160 pictures" in (window.done.folder / "report.html").read_text()
    first_order = shown(window.done.folder)
    training = window.done.training
    assert not training.fine_tune.isChecked()
    training.fine_tune.setChecked(True)
    training.start_from.edit.setText("demo")
    training.epochs.setValue(8)
    training.train.click()
    assert not window.done.again.isEnabled()
    assert not window.close()
    assert "The training stops" in answer(window, yes=False)
    qtbot.waitUntil(lambda: training.child is None, timeout=WAIT_MS)
    assert "Epoch 8 of 8" in training.log.toPlainText(), window.notice.text()

    training.use.click()
    window.setup.numbers["repetitions"].setValue(15)
    accuracy = run_session(qtbot, window)["accuracy"]
    assert (accuracy["candidates"], accuracy["eeg"], accuracy["pictures_seen"]) == (4, "simulated", "all")
    assert accuracy["answers"] > 50
    assert shown(window.done.folder)[:40] != first_order[:40]
    assert accuracy["top1"] > 0.45


def test_pictures_that_were_closed_early_carry_on(qtbot, launch, six_pictures):
    paradigm = QUICK.model_copy(update={"repetitions": 5, "sequence": 10, "rest_every": 2, "adaptive": True})
    window = launch(source="simulated", pictures=str(six_pictures), model="demo", paradigm=paradigm)
    window.setup.go.click()
    qtbot.waitUntil(window.check.go.isEnabled, timeout=WAIT_MS)
    window.check.go.click()
    page = window.running

    def start_when_ready():
        qtbot.wait(100)
        qtbot.waitUntil(page.start_pictures.isEnabled, timeout=WAIT_MS)
        page.start_pictures.click()

    start_when_ready()
    qtbot.waitUntil(lambda: len(shown(page.session.out)) == 20, timeout=WAIT_MS)
    page.presenter.send("quit")
    qtbot.waitUntil(lambda: not page.presenter.running, timeout=WAIT_MS)
    assert "Reopen" in page.start_pictures.text()
    window.resize(window.minimumSize())
    qtbot.wait(50)
    assert page.tabs.width() >= page.tabs.sizeHint().width()
    assert page.tabs.geometry().right() < page.toolbar.x() <= page.toolbar.geometry().right() < window.width()
    start_when_ready()
    start_when_ready()
    qtbot.waitUntil(lambda: window.running is None, timeout=WAIT_MS)
    assert [record["marker"] for record in read_lines(window.done.folder / "trials.jsonl")] == shown(window.done.folder)
    assert len(shown(window.done.folder)) == 30


def test_playback_starts_over_after_the_check(qtbot, launch, viewing, demo_table, tmp_path):
    short = first_trials(viewing, 12)
    write_simulated_fif(tmp_path / "short.fif", short.stream, short.samples, list(short.markers))
    window = launch(source="recording", recording=str(tmp_path / "short.fif"), model="demo", pictures=str(demo_table))
    run_session(qtbot, window)
    assert [r["marker"] for r in read_lines(window.done.folder / "trials.jsonl")] == [m.text for m in short.markers]
    assert "simulated EEG, 200 candidates" in window.done.summary.toPlainText()
    assert not window.done.alarm.isVisible()
    assert window.done.figures.headline.text().startswith("Single trials: top-1")
    assert "Chance is 0.5%" in window.done.figures.details.text()

    recordings, other = window.done.training.recordings, tmp_path / "short.fif"
    recordings.add([other, tmp_path / "sessions" / ".." / other.name])
    assert recordings.paths() == [window.done.folder / "recording.xdf", other]
    for left in ([other], []):
        recordings.list.setCurrentRow(0)
        recordings.remove.click()
        assert (recordings.paths(), window.done.training.train.isEnabled()) == (left, bool(left))
    assert (window.done.folder / "recording.xdf").exists()

    summary = json.loads((path := window.done.folder / "summary.json").read_text())
    path.write_text(json.dumps(summary | {"incomplete": ["8.0 s were not saved."]}))
    window.open_session(window.done.folder)
    assert window.done.alarm.isVisible()
    assert "8.0 s were not saved" in window.done.alarm.text()


def test_the_check_names_faulty_electrodes_and_the_rig_is_remembered(qtbot, launch, viewing):
    short = first_trials(viewing, 20)
    samples = short.samples.copy()
    samples[:, -1] = 0
    with Lab(short.stream) as lab:
        window = launch(model="demo")
        qtbot.waitUntil(lambda: window.setup.eeg.count() == 1, timeout=WAIT_MS)
        window.setup.eeg.setCurrentIndex(0)
        window.setup.bad.setText("O1, Oz O2 PO7 PO3 POz PO4 PO8 Pz")
        window.setup.go.click()
        qtbot.waitUntil(lambda: "missing 9 of the model's 17 channels" in window.check.findings.text(), timeout=WAIT_MS)
        assert not window.check.go.isEnabled()

        window.check.back.click()
        window.setup.bad.setText("P7")
        window.setup.go.click()
        assert lab.eeg.wait_for_consumers(60)
        lab.send(replace(short, samples=samples).replay())
        qtbot.waitUntil(lambda: "Flat: O2. Remedy: check its lead" in window.check.findings.text(), timeout=WAIT_MS)
        window.close()
    again = Workstation()
    qtbot.addWidget(again)
    assert (again.setup.eeg.currentText(), again.setup.bad.text()) == (short.stream.name, "")


def test_the_check_tests_markers_and_start_and_end_ask_first(
    qtbot, launch, viewing, six_pictures, tmp_path, monkeypatch
):
    short = first_trials(viewing, 20)
    samples = short.samples.copy()
    samples[:, -1] = 0
    with Lab(short.stream) as lab:
        window = launch(pictures=str(six_pictures), learn=False)
        check = window.check
        window.setup.participant.setText("<b>Zoë/01")
        window.setup.go.click()
        check.go.click()
        assert "No EEG is coming" in answer(window, yes=False)

        qtbot.waitUntil(lambda: "Listen to 'stimuli'" in check.markers.findings.text(), timeout=WAIT_MS)
        assert not lab.markers.have_consumers()  # a program that waits for its reader would have started
        check.markers.test.click()
        lab.connected()
        lab.send([Marker(0.1, "<b>77"), Marker(0.2, "Response/yes")])
        lab.send(replace(short, samples=samples, markers=()).replay())
        qtbot.waitUntil(
            lambda: "Flat: O2" in check.findings.text() and "0 of 2" in check.markers.title.text(), timeout=WAIT_MS
        )
        assert len(check.eeg.curve.getData()[0])
        check.go.click()
        asked = answer(window, yes=False)
        assert "Flat: O2" in asked
        assert "These came: <b>77. The table has 1, 2" in asked
        assert window.running is None

        lab.send([Marker(0.3, "S  2")])
        qtbot.waitUntil(lambda: "1 of 3" in check.markers.title.text(), timeout=WAIT_MS)
        row = check.markers.rows.topLevelItem(2)
        assert (row.text(0), row.text(2)) == ("2", f"✓ {read_stimulus_table(six_pictures).stimuli['2'].id}")
        check.go.click()
        assert "stimulus table" not in answer(window, yes=True)

        page = window.running
        qtbot.waitUntil(page.session.out.exists, timeout=WAIT_MS)
        page.operating.note_button.click()
        page.operating.note.line.setText("half a note")
        assert not window.close()
        box = question(window)
        assert "End the session?" in box.text()
        for key in (Qt.Key.Key_Y, Qt.Key.Key_Left, Qt.Key.Key_Space):  # the participant's keys can only say no
            qtbot.keyClick(box.focusWidget(), key)
        assert window.isVisible()
        page.toolbar.end.click()
        assert not page.session.wait(0.2)
        answer(window, yes=True)
        qtbot.waitUntil(lambda: window.running is None, timeout=WAIT_MS)
    qtbot.waitUntil(lambda: "Not kept: half a note" in window.notice.text())
    assert window.done.folder.name.startswith("b-Zoë-01_2")
    assert read_settings(window.done.folder).participant == "<b>Zoë/01"
    assert "Zoë" not in choices_file().read_text(encoding="utf-8")

    window.done.again.click()
    for folder, said in ((tmp_path, "not a session"), (window.done.folder, "opens in a window")):
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_, folder=folder: str(folder))
        window.setup.review.click()
        assert said in window.notice.text()
    window.done.review.click()
    started = [process.arguments()[-2:] for process in window.findChildren(QProcess)]
    assert started.count(["review", str(window.done.folder)]) == 2
    window.close()
    assert "The review's window closes too" in answer(window, yes=False)
    assert window.isVisible()


def test_our_own_pictures_are_rehearsed_and_missed_questions_show(qtbot, launch, viewing, six_pictures):
    paradigm = QUICK.model_copy(update={"targets": 0.5, "response_ms": 50, "sequence": 3, "rest_every": 1})
    with Lab(viewing.stream, markers=False) as lab:
        window = launch(pictures=str(six_pictures), present=True, learn=False, paradigm=paradigm)
        window.setup.go.click()
        window.check.markers.test.click()
        qtbot.waitUntil(lambda: window.check.markers.presenter is None, timeout=WAIT_MS)
        assert window.check.markers.title.text().startswith("10 of 1"), window.notice.text()
        window.check.go.click()
        answer(window, yes=True)
        page = window.running

        def ready():
            lab.send(first_trials(viewing, 1).replay())
            return page.start_pictures.isEnabled()

        qtbot.waitUntil(ready, timeout=WAIT_MS)
        page.start_pictures.click()
        qtbot.waitUntil(page.attention.isVisible, timeout=WAIT_MS)
        assert "⚠ Attention questions: 0 right, 0 wrong, 1 unanswered" in page.attention.text()
        window.close_soon()
        qtbot.waitUntil(window.isHidden, timeout=WAIT_MS)
    assert page.session.ended
    assert len(shown(page.session.out)) == 3


def test_setup_shows_the_size_of_a_folder_of_classes(qtbot, launch, tmp_path):
    two_classes = picture_folder(
        tmp_path / "two", [f"{kind}/{n}.png" for kind in ("faces", "houses") for n in range(12)]
    )
    setup = launch(source="simulated").setup
    qtbot.keyClicks(setup.pictures.edit, str(two_classes))
    assert "Press Enter" in setup.extent.headline.text()
    qtbot.keyClick(setup.pictures.edit, Qt.Key.Key_Return)
    assert setup.by_class.currentText() == "Each subfolder is a class: faces, houses"
    assert setup.extent.headline.text() == "24 pictures in 2 classes · 200 trials · about 1 minute"
    setup.by_class.setCurrentIndex(1)
    assert setup.extent.headline.text().startswith("24 pictures, each a candidate · 240 trials")
    setup.numbers["repetitions"].setValue(2)
    setup.by_class.setCurrentIndex(0)
    assert "4 trials" in setup.extent.headline.text()
    assert "The calibration alone takes 50 trials" in setup.extent.remark.text()
    setup.pictures.edit.setText(str(two_classes / "absent"))
    assert "does not exist" in setup.extent.remark.text()
    assert not setup.by_class.isVisible()


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ({"model": "<b>absent.bicap"}, "<b>absent.bicap does not exist"),
        ({"present": True}, "Choose a folder of pictures"),
        ({"source": "recording"}, "Choose the recording"),
        ({"montage": "absent.csv"}, "absent.csv does not exist"),
    ],
)
def test_a_mistake_is_said_in_the_window(launch, saved, message):
    window = launch(**saved)
    window.setup.go.click()
    assert window.pages.currentWidget() is window.setup
    assert message in window.notice.text()


def test_damaged_settings_are_named_and_it_still_opens(qtbot):
    choices_file().write_text("{")
    window = Workstation()
    qtbot.addWidget(window)
    assert "are damaged" in window.notice.text()
    assert window.setup.go.isEnabled()

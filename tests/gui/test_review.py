"""The review window, offscreen, on real session folders."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import mne
import numpy as np
import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QLabel

import bicap as api
from gui.live.history import NOTED
from gui.review.window import ReviewWindow
from gui.theme import DARK, apply_theme
from realtime.decoding.inputs import Note
from realtime.decoding.outputs import Applied
from realtime.eeg.rig import Rig
from realtime.files import sha256
from realtime.presentation.logbook import Logbook, folder_beside
from realtime.presentation.settings import Paradigm
from realtime.recordings.mne_files import write_simulated_fif
from realtime.replay.excerpt import excerpt_of
from realtime.replay.review import Selection
from realtime.replay.session_eeg import SessionEeg
from realtime.scoring.wording import summary_lines
from realtime.stimuli.table import read_stimulus_table
from realtime.store.controls import plain_control
from realtime.store.saved import read_summary
from realtime.store.session import SavedSession
from tests.support.lab import PATIENCE_S, Lab, has_recorded, listening
from tests.support.signals import first_trials, read_lines

RELEASED = Path(__file__).parents[1] / "release" / "version-1"
WAIT_MS = 1000 * PATIENCE_S
JOLTED, NOTE = 40, "<b>cap</b> slipped"


@pytest.fixture(scope="module")
def decoded(viewing, demo_table, tmp_path_factory):
    """Oz is jolted 100 ms after one trial's onset, and the operator has left a note."""
    short, root = first_trials(viewing, 60), tmp_path_factory.mktemp("review")
    samples, row = short.samples.copy(), round(1000 * short.markers[JOLTED - 1].time_s) + 100
    samples[row : row + 30, [channel.label for channel in short.stream.channels].index("Oz")] += 3000
    write_simulated_fif(root / "run.fif", short.stream, samples, list(short.markers))
    api.decode(root / "run.fif", "demo", stimuli=demo_table, calibration_trials=20, out=root / "session", device="cpu")
    with (root / "session" / "controls.jsonl").open("a") as file:
        file.write(plain_control(Applied(Note(NOTE), 30)).model_dump_json() + "\n")
    return root / "session"


@pytest.fixture
def released(tmp_path):
    """Away from where it was written, and from the working directory."""
    return Path(shutil.copytree(RELEASED, tmp_path / "released"))


@pytest.fixture
def review(qtbot):
    def make(folder):
        apply_theme(DARK)
        qtbot.addWidget(window := ReviewWindow(folder))
        with qtbot.waitSignal(window.ready, timeout=WAIT_MS):
            window.show()
        return window

    return make


def press(qtbot, window, key):
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)
    qtbot.keyClick(window, key)


def listed(window):
    return [trial.number for trial in window.trials.model.trials]


def contents(folder):
    return {path: (sha256(path), path.stat().st_mtime_ns) for path in folder.iterdir()}


def test_stepping_shows_each_trial_as_it_was_written(qtbot, review, decoded):
    window, records = review(decoded), read_lines(decoded / "trials.jsonl")
    early, revisions = (
        {r["trial"]: r for r in read_lines(decoded / name)} for name in ("early.jsonl", "revisions.jsonl")
    )
    for record in records:
        panel, number = window.answers.retrieval, record["trial"]
        assert window.stepper.number.value() == number
        assert [card.face.name for card in panel.ranking] == record.get("top", [""] * 5)
        assert panel.pooled.face.name == record.get("accumulated", {"top": [""]})["top"][0]
        assert panel.early.face.name == early.get(number, {"top": [""]})["top"][0]
        assert panel.revised.face.name == revisions.get(number, {"top": [""]})["top"][0]
        assert not panel.shown.face.picture.isNull()
        assert record["marker"] in [marker.text for marker in window.eeg.excerpt.markers if marker.time_s == 0]
        press(qtbot, window, Qt.Key.Key_Right)
    assert early and revisions
    assert window.trials.trial.number == 60
    press(qtbot, window, Qt.Key.Key_Home)
    assert window.trials.trial.number == 1
    assert window.figures.text.toPlainText().splitlines() == list(summary_lines(read_summary(decoded)))
    assert window.header.simulated.isVisible()
    assert not window.faults.isVisible()


def test_the_filters_and_a_refused_trials_eeg(qtbot, review, decoded):
    window, rows = review(decoded), api.open_session(decoded).to_dataframe()
    press(qtbot, window, Qt.Key.Key_W)
    assert listed(window) == rows.trial[rows.status.ne("rejected") & rows.correct.eq(False)].tolist() != []
    assert window.answers.retrieval.ranking[0].face.right is False
    press(qtbot, window, Qt.Key.Key_R)
    assert listed(window) == rows.trial[rows.status == "rejected"].tolist()
    window.stepper.go_to(JOLTED)
    assert window.stepper.selection is Selection.REFUSED
    assert "was refused: amplitude" in window.answers.retrieval.title.text()
    assert "largest at Oz" in window.eeg.title.text()
    assert np.array(window.eeg.excerpt.names)[window.eeg.excerpt.blamed].tolist() == ["Oz"]
    press(qtbot, window, Qt.Key.Key_U)
    raw = window.eeg.excerpt
    jolt_s = raw.times_s[raw.values_uv[raw.names.index("Oz")] > 1500]
    assert (len(raw.names), jolt_s[0], jolt_s[-1]) == pytest.approx((63, 0.1, 0.13), abs=0.005)


def test_a_note_stays_text_and_leads_to_its_trial(qtbot, review, decoded):
    window = review(decoded)
    window.stepper.filters[Selection.REFUSED].click()
    window.tabs.setCurrentIndex(1)
    lines = window.notes.lines
    qtbot.mouseClick(lines.viewport(), Qt.MouseButton.LeftButton, pos=lines.visualItemRect(lines.item(0)).center())
    assert (window.trials.trial.number, window.stepper.selection) == (30, Selection.ALL)
    assert NOTE in window.answers.retrieval.remark.text()
    assert window.trials.table.currentIndex().data() == f"30 {NOTED}"
    assert {label.textFormat() for label in window.findChildren(QLabel)} == {Qt.TextFormat.PlainText}


@pytest.mark.parametrize("name", ["live", "paper"])
def test_a_released_session_opens_whole_with_the_eeg_that_was_decoded(review, released, monkeypatch, name):
    window = review(released / name)
    assert not window.faults.lines
    rows, accuracy = api.open_session(released / name).to_dataframe(), window.loaded.summary.accuracy
    correct = rows.correct[rows.trial >= window.review.last_gallery_from].dropna()
    assert (accuracy.top1, accuracy.answers) == (correct.mean(), len(correct))
    assert "permutations" in window.header.headline.text()
    monkeypatch.chdir(released)
    epochs = api.open_session(name).to_epochs()
    for number, volts in list(zip(epochs.metadata.trial, epochs.get_data(), strict=True))[::9]:
        window.stepper.go_to(number)
        piece = window.loaded.eeg.around(window.trials.trial, 2.0)
        first = np.abs(piece.stamps_s - epochs.tmin).argmin()
        column = [channel.label for channel in piece.stream.channels].index(epochs.ch_names[0])
        assert np.corrcoef(piece.samples[first : first + volts.shape[1], column], volts[0])[0, 1] > 0.9999
        assert not window.answers.retrieval.ranking[0].face.picture.isNull()


def test_each_trial_is_judged_by_its_own_gallery(review, released):
    window, records = review(released / "live"), read_lines(released / "live" / "trials.jsonl")
    before, *_, after = (r for r in records if r["marker"] == "8" and "top" in r)
    window.stepper.go_to(after["trial"])
    panel = window.answers.retrieval
    assert (panel.shown.face.detail, panel.ranking[0].face.right) == ("not in the gallery", None)
    window.stepper.go_to(before["trial"])
    assert window.answers.retrieval.ranking[0].face.right is (before["top"][0] == "hibiscus")
    assert set(window.answers.wall.tiles.answers) == {r["marker"] for r in records[: before["trial"]] if "top" in r}
    assert "Single trials from 64 on (simulated EEG, 6 candidates" in window.header.headline.text()


def test_what_has_gone_is_named_and_the_rest_is_shown(review, released):
    for name in ("model.bicap", "six.gallery", "live/recording.xdf"):
        (released / name).unlink()
    window = review(released / "live")
    assert all(name in window.faults.toPlainText() for name in ("model.bicap", "six.gallery", "recording.xdf"))
    assert window.eeg.excerpt is None
    assert "has gone" in window.eeg.remark.text()
    assert not window.answers.retrieval.ranking[0].face.picture.isNull()
    shutil.rmtree(released / "pictures")
    assert review(released / "live").answers.retrieval.shown.face.name == "hot pepper"


def test_a_killed_session_is_counted_from_its_records(review, decoded, tmp_path):
    killed, written = shutil.copytree(decoded, tmp_path / "killed"), read_summary(decoded)
    (killed / "summary.json").unlink()
    with (killed / "trials.jsonl").open("a") as file:
        file.write('{"trial": 61, "ons')
    window = review(killed)
    summary = window.loaded.summary
    assert (summary.counts, summary.reasons) == (written.counts, written.reasons)
    assert summary.accuracy.model_dump(exclude={"accumulated"}) == written.accuracy.model_dump(exclude={"accumulated"})
    said = window.figures.text.toPlainText()
    assert "bits/min" in said and said.partition("Accuracy")[2] in "\n".join(summary_lines(written))
    assert "killed" in window.faults.toPlainText()


def test_a_lost_recording_is_not_taken_for_its_twin(viewing, tmp_path, review):
    """Both have the same name and the same markers at the same times. There is no table either."""
    short, files = first_trials(viewing, 6), [tmp_path / day / "run.fif" for day in ("monday", "tuesday")]
    for sign, file in zip((1, -1), files, strict=True):
        file.parent.mkdir()
        write_simulated_fif(file, short.stream, sign * short.samples, list(short.markers))
    api.decode(files, "demo", calibration_trials=4, out=tmp_path / "both", device="cpu")
    window = review(tmp_path / "both")
    monday = window.eeg.excerpt.values_uv
    window.stepper.go_to(7)
    assert window.eeg.excerpt.values_uv == pytest.approx(-monday, abs=1e-3)
    assert not window.stepper.filters[Selection.WRONG].isEnabled()
    window.stepper.filters[Selection.REFUSED].click()
    assert (listed(window), window.eeg.excerpt, window.answers.retrieval.ranking[0].face.name) == ([], None, "")
    files[0].unlink()
    window = review(tmp_path / "both")
    assert window.eeg.excerpt is None
    window.stepper.go_to(7)
    assert window.eeg.excerpt.values_uv == pytest.approx(-monday, abs=1e-3)


def test_a_session_that_only_recorded_and_what_was_learnt_from_it(review, viewing, demo_table, tmp_path):
    """Each marker has two pictures, and the presenter's log says which was shown."""
    short = first_trials(viewing, 24)
    short = replace(short, samples=short.samples.copy())
    short = replace(short, markers=tuple(replace(m, text=str(1 + n % 2)) for n, m in enumerate(short.markers)))
    short.samples[round(1000 * short.markers[11].time_s) + 100, 0] += 1e5
    rows = [f"{1 + n % 2},{demo_table.with_name(f'{n + 1}.webp')},kind {n % 2}" for n in range(4)]
    (table := tmp_path / "classes.csv").write_text("\n".join(["marker,image,label", *rows]))
    with Lab(short.stream) as lab, listening(None, tmp_path / "live", Rig(display_offset_ms=40)) as session:
        lab.connected()
        lab.send(short.replay())
        has_recorded(session, short.duration_s)
    logbook = Logbook(folder_beside(tmp_path / "live"), read_stimulus_table(table), Paradigm(), resume=False)
    logbook.note("picture", lab.origin_s + short.markers[2].time_s, position=2, marker="1", picture="/moved/3.webp")
    logbook.close()

    window = review(tmp_path / "live")
    assert [trial.marker for trial in window.trials.model.trials] == [marker.text for marker in short.markers]
    assert min((marker.time_s for marker in window.eeg.excerpt.markers), key=abs) == pytest.approx(-0.04)
    assert not window.faults.lines
    window.stepper.filters[Selection.REFUSED].click()
    assert window.header.simulated.isVisible()
    assert 12 in listed(window) and 20 not in listed(window)
    assert window.eeg.excerpt.blamed[0]

    api.decode(tmp_path / "live", learn=True, stimuli=table, calibration_trials=10, out=tmp_path / "learnt")
    window = review(tmp_path / "learnt")
    assert window.answers.retrieval.title.text() == "Trial 1 has no answer: nothing is learnt yet"
    assert window.answers.retrieval.shown.face.detail == "one of 2 pictures"
    window.stepper.go_to(3)
    assert window.answers.retrieval.shown.face.detail == "3.webp"
    window.stepper.go_to(24)
    assert window.answers.retrieval.ranking[0].face.name.startswith("kind")
    assert window.eeg.excerpt is not None


def test_epochs_that_were_decoded_have_their_eeg(decoded, demo_table, tmp_path):
    raw = mne.io.read_raw(decoded.with_name("run.fif"), verbose="error")
    epochs = mne.Epochs(raw, tmin=-0.6, tmax=1.3, baseline=None, verbose="error")[JOLTED - 5 : JOLTED]
    api.decode(epochs, "demo", stimuli=demo_table, calibration_trials=2, out=tmp_path / "cut", device="cpu")
    saved = SavedSession.read(tmp_path / "cut")
    excerpt = excerpt_of(saved.trials[-1], SessionEeg(saved), saved.settings.spec, as_recorded=True)
    assert excerpt.times_s[excerpt.values_uv[excerpt.names.index("Oz")] > 1500][0] == pytest.approx(0.1, abs=0.005)


def test_decoding_again_makes_a_new_folder_and_leaves_the_old(qtbot, review, released):
    folder, before = released / "paper", contents(released / "paper")
    window = review(folder)
    window.header.decode.click()
    again, offered = window.again, window.again.out.text()

    def decode(out):
        again.out.edit.setText(str(out))
        again.start.click()
        qtbot.waitUntil(again.start.isEnabled, timeout=WAIT_MS)
        return again.notice.text()

    assert "never changes its session" in decode(folder / "inside")
    again.model.edit.setText(str(released / "six.gallery"))
    assert "is a gallery, not a model" in decode(offered)
    assert not again.view.isEnabled()
    again.model.edit.clear()
    again.method.setCurrentText("cosine")
    assert "The result is in" in decode(offered)
    again.view.click()
    qtbot.addWidget(result := window.results[0])
    assert result.review.saved.folder == released / "paper-again"
    tops = [trial.answer and list(trial.answer.top) for trial in result.review.trials]
    assert tops == [record.get("top") for record in read_lines(released / "cosine" / "trials.jsonl")]
    again.start.click()
    child = again.child
    assert not window.close()
    window.shut()
    assert not (child.running or result.isVisible())
    assert contents(folder) == before


def test_a_gallery_chosen_midway_is_found_where_it_has_moved(bicap, released, tmp_path):
    flags = (released / "live", "--model", released / "model.bicap", "--stimuli", released / "pictures" / "stimuli.csv")
    (released / "six.gallery").rename(tmp_path / "elsewhere")
    assert "six.gallery has gone or changed" in bicap("decode", *flags, "--out", tmp_path / "again").err
    (tmp_path / "elsewhere").rename(released / "six.gallery")
    assert "6 candidates" in bicap("decode", *flags, "--out", tmp_path / "again").out


def test_the_command_saves_a_picture_or_says_what_is_wrong(qapp, bicap, decoded, tmp_path):
    before = contents(decoded)
    assert bicap("review", decoded, "--screenshot", tmp_path / "review.png").status == 0
    assert (tmp_path / "review.png").read_bytes().startswith(b"\x89PNG")
    assert contents(decoded) == before
    (tmp_path / "session.json").write_text(json.dumps({"version": 99}))
    for arguments, message in (
        ([decoded], "needs a display"),
        ([decoded.parent], "is not a session folder"),
        ([tmp_path], "Upgrade"),
        ([decoded, "--screenshot", tmp_path / "review.jpg"], "ends in .png"),
    ):
        ran = bicap("review", *arguments)
        assert ran.status == 2
        assert message in ran.err

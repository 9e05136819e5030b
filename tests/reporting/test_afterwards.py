"""The report and the BIDS export of real sessions."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import mne
import mne_bids
import numpy as np
import pytest

import bicap as api
from realtime.decoding.inputs import MarkBad, Note
from realtime.decoding.options import DecodingOptions
from realtime.eeg.rig import Rig
from realtime.files import sha256
from realtime.recordings.mne_files import read_with_mne, write_simulated_fif
from realtime.reporting.analysis import Analysis
from realtime.scoring import wording
from realtime.scoring.summaries import Summary
from realtime.store.session import SavedSession
from realtime.store.setup import Setup
from tests.support.lab import Lab, has_recorded, has_records, line_count, listening, until
from tests.support.signals import read_lines, simulated_viewing
from tests.support.studies import write_run

ODD_LABELS = ("<script>alert(1)</script>", "=1+1", 'tab\tand "quote"', "$a_b$", "_x")
NOTE = "<b>Sneezed</b>"


@pytest.fixture(scope="module")
def recorded(six_pictures, make_setup, tmp_path_factory):
    folder, gallery = tmp_path_factory.mktemp("afterwards"), make_setup().gallery
    gallery = replace(gallery, ids=(*ODD_LABELS, *gallery.ids[5:]))
    (folder / "odd.gallery").write_bytes(gallery.to_bytes())
    with (folder / "odd.csv").open("w", newline="") as file:
        rows = [(number, six_pictures.with_name(f"{number}.webp"), gallery.ids[number - 1]) for number in range(1, 7)]
        csv.writer(file).writerows([("marker", "image", "label"), *rows])
    viewing = simulated_viewing(six_pictures, trials=60)
    kept = np.r_[:7000, 7300 : len(viewing.samples)]
    viewing = replace(viewing, samples=viewing.samples[kept] * (np.arange(63) != 62), stamps_s=viewing.stamps_s[kept])
    viewing = replace(viewing, samples=viewing.samples.astype(np.float32))
    setup = Setup.load("demo", folder / "odd.gallery", folder / "odd.csv", DecodingOptions(calibration_trials=20))
    with Lab(viewing.stream) as lab, listening(setup, folder / "live", Rig(display_offset_ms=10)) as session:
        lab.connected()
        lab.send(viewing.replay(0.1))
        has_recorded(session, viewing.duration_s)
        has_records(session, 60)
        session.request(MarkBad("P1"))
        session.request(Note(NOTE))
        until(lambda: line_count(folder / "live" / "controls.jsonl") == 3, "the note")
    return folder / "live", viewing


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(path.read_text())
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += f" {data}"


def test_the_report_stands_alone_and_agrees_with_the_records(recorded, bicap):
    folder, _ = recorded
    assert bicap("report", folder).status == 0
    page, summary = Page(folder / "report.html"), json.loads((folder / "summary.json").read_text())
    assert all(source.startswith("data:image/") for source in page.sources)
    assert len(page.sources) > 30
    assert "script" not in page.tags
    accuracy = Summary.model_validate(summary).accuracy
    for expected in (
        *ODD_LABELS[:2],
        f"Single trials: {wording.rate_in_words(accuracy.accumulated[0], 200)}",
        "simulated EEG, 200 candidates, pictures not seen in training. Chance is 0.5%",
        wording.verdict_in_words(accuracy),
        wording.refused_in_words(accuracy),
        wording.rate_in_words(accuracy.early, 200),
        f"{summary['reasons']['samples lost']} dropped samples lost",
        "O2 flat 100.0%",
        "1 holes",
        f"Note: {NOTE}",
        "P1 marked bad",
        "Band 1 to 18 Hz",
        "timm:resnet18.a1_in1k",
        "simulated-16.fif",
        "The EEG tells the pictures apart best at",
        "the two correlate by",
        sha256(folder / "recording.xdf"),
    ):
        assert expected in page.text
    assert not any(words in page.text for words in ("Likely cause", "Too few trials", "very trials"))

    files = folder / "report-files"
    headline = next(csv.DictReader((files / "accuracy.csv").open(encoding="utf-8-sig")))
    figures = [float(headline[name]) for name in ("value", "low", "high", "answers", "p_value")]
    assert figures == [accuracy.top1, *accuracy.top1_interval, accuracy.answers, accuracy.p_value]
    legend = {text.rpartition(" (")[0] for text in ElementTree.parse(files / "evoked.svg").getroot().itertext()}
    assert {"=1+1", "$a_b$", "_x"} <= legend
    assert "'=1+1" in (files / "confusions.csv").read_text("utf-8")
    assert (files / "figures.pdf").read_bytes().startswith(b"%PDF")


def test_a_killed_session_whose_gallery_and_eeg_have_gone_keeps_its_figures(recorded, bicap, tmp_path):
    folder = shutil.copytree(recorded[0], tmp_path / "live")
    accuracy = Summary.model_validate_json((folder / "summary.json").read_bytes()).accuracy
    for name in ("summary.json", "recording.xdf"):
        (folder / name).unlink()
    (folder / "controls.jsonl").write_text((folder / "controls.jsonl").read_text().replace("odd.gallery", "gone"))
    assert bicap("report", folder).status == 0
    text = Page(folder / "report.html").text
    for words in ("it was killed", "only names are shown", "has no recording", "The session kept the mean of"):
        assert words in text
    assert wording.verdict_in_words(accuracy) in text
    assert wording.percent(accuracy.top1, accuracy.top1_interval) in text
    assert not (folder / "report-files" / "patterns.svg").exists()


def test_a_live_session_that_was_fed_a_training_run_is_found_out(recorded, tmp_path):
    folder, table = recorded[0], recorded[0].with_name("odd.csv")
    api.decode(folder, stimuli=table, learn=True, calibration_trials=20, out=tmp_path / "learnt")
    # Its folder is now that of a live session with the model that was learnt from this very EEG.
    fed, model = shutil.copytree(folder, tmp_path / "fed"), tmp_path / "learnt" / "model.bicap"
    settings = json.loads((fed / "session.json").read_text())
    settings["sources"]["model"], settings["hashes"]["model"] = str(model), sha256(model)
    (fed / "session.json").write_text(json.dumps(settings))
    (note,) = Analysis(SavedSession.read(fed)).training_notes
    assert "of these very trials" in note
    assert Analysis(SavedSession.read(folder)).training_notes == ()


def test_a_session_that_only_recorded_shows_when_its_markers_differ(bicap, tmp_path):
    run = read_with_mne(write_run(tmp_path / "run.fif", 0, trials=30, noise_uv=3))
    with Lab(run.stream) as lab, listening(None, tmp_path / "live") as session:
        lab.connected()
        lab.send(run.replay(0.5))
        has_recorded(session, run.duration_s)
    assert bicap("report", tmp_path / "live").status == 0
    text = Page(tmp_path / "live" / "report.html").text
    assert "recorded with no model" in text
    assert "more positive for “marker 1” than for “marker 2”" in text
    assert int(re.search(r"best (?:moment is )?at (\d+) ms", text)[1]) == pytest.approx(200, abs=60)
    assert not any(words in text for words in ("Top-1", "against the model's", "Likely cause"))


def test_epochs_with_no_table_are_looked_at_as_far_as_they_reach(six_pictures, bicap, tmp_path):
    viewing, folder = simulated_viewing(six_pictures, trials=24), tmp_path / "session"
    write_simulated_fif(tmp_path / "run.fif", viewing.stream, viewing.samples, list(viewing.markers))
    raw = mne.io.read_raw(tmp_path / "run.fif", verbose="error")
    mne.Epochs(raw, tmin=-0.7, tmax=1.1, baseline=None, verbose="error").save(tmp_path / "x-epo.fif", verbose="error")
    api.decode(tmp_path / "x-epo.fif", "demo", out=folder)
    assert bicap("report", folder).status == 0
    text = Page(folder / "report.html").text
    assert all(words in text for words in ("no stimulus table says", "24 single trials of 6 classes", "correlate by"))
    times_ms = [float(row["time_ms"]) for row in csv.DictReader((folder / "report-files" / "patterns.csv").open())]
    assert max(times_ms) == pytest.approx(1100, abs=25)


def test_the_bids_export_is_valid_and_reads_back(recorded, bicap, tmp_path):
    (folder, viewing), root = recorded, tmp_path / "bids"
    assert bicap("bids", folder, "--out", root, "--subject", "P7", "--mains", 50).status == 0
    assert bicap("bids", folder, "--out", root, "--subject", "P8").status == 0
    assert "already has sub-P7" in bicap("bids", folder, "--out", root, "--subject", "P7").err
    assert "only letters and digits" in bicap("bids", folder, "--out", root, "--subject", "../x").err

    tools = Path(sys.executable).parent
    environment = os.environ | {"DENO_NO_UPDATE_CHECK": "1", "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    checked = subprocess.run([tools / "bids-validator-deno", root], capture_output=True, text=True, env=environment)
    assert checked.returncode == 0, checked.stdout
    assert re.search(r"Subjects\s", checked.stdout)

    raw = mne_bids.read_raw_bids(
        mne_bids.BIDSPath("P7", task="pictures", run=1, datatype="eeg", root=root), verbose="error"
    )
    recorded_only = raw.get_data(reject_by_annotation="omit", verbose="error")
    np.testing.assert_allclose(1e6 * recorded_only.T, viewing.samples, atol=0.01)
    events = list(csv.DictReader(next(root.rglob("sub-P7*events.tsv")).open(encoding="utf-8-sig"), delimiter="\t"))
    assert {"'=1+1", "tab and quote", "BAD_samples_lost"} <= {event["trial_type"] for event in events}
    assert (events[0]["value"], int(events[0]["sample"])) == (read_lines(folder / "trials.jsonl")[0]["marker"], 1210)

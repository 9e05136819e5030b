"""Marks on electrodes and notes: in the Pipeline, in live sessions, and in all that reads their folders again."""

import json
from dataclasses import replace

import numpy as np
import pylsl
import pytest
import pyxdf

import bicap as api
from offline.datasets.recordings import read_trials
from realtime.decoding.inputs import MarkBad, MarkGood
from realtime.decoding.options import DecodingOptions
from realtime.eeg.rig import Rig
from realtime.epochs.path import require_fit
from realtime.epochs.spec import make_spec
from realtime.recordings.reading import read_recordings
from realtime.reporting.bids import export_bids
from realtime.reporting.bids_run import read_tsv
from realtime.simulation.hardships import Hardships
from realtime.stimuli.table import read_stimulus_table
from realtime.store.setup import Setup
from tests.support.faults import with_fault
from tests.support.lab import PATIENCE_S, Lab, has_recorded, has_records, heard, line_count, until
from tests.support.signals import between, decoded, read_lines, simulated_viewing, whole

FOUR = ("TP9", "PO7", "PO8", "TP10")


@pytest.fixture(scope="module")
def four(six_pictures):
    """A cap that is too small for splines. Sequences of 20 pictures end at 6.3 s, and then every 5.2 s."""
    return simulated_viewing(six_pictures, trials=80, hardships=Hardships(cap=FOUR))


def sequence(recording, number):
    return between(recording, 1.1 + 5.2 * number if number else 0, 6.3 + 5.2 * number)


def statuses(setup, recording, controls):
    """`controls` come after the sequences whose numbers are their keys."""
    items = [item for n in range(4) for item in (*sequence(recording, n).replay(), *controls.get(n, ()))]
    return decoded(setup.for_stream(recording.stream, recording.rig), recording, items)


@pytest.fixture(scope="module")
def learning(six_pictures):
    return Setup.load(None, None, six_pictures, DecodingOptions(learn=True, calibration_trials=15), "cpu")


def test_nothing_of_a_marked_electrode_reaches_the_scores(viewing, make_setup):
    setup, controls = make_setup(calibration_trials=15), {0: [MarkBad("oz")], 2: [MarkGood("Oz")]}
    sound, loose, gone = (
        statuses(setup, recording, controls)
        for recording in (viewing, *(with_fault(viewing, "Oz", fault, 6.6, 16.2) for fault in ("loose", "nan")))
    )
    assert whole(sound[20:60]) == whole(loose[20:60]) == whole(gone[20:60])
    assert [trial.interpolated for trial in sound] == [()] * 20 + [("Oz",)] * 40 + [()] * 20
    assert all(trial.answer for trial in loose[20:60])


def test_a_small_cap_does_without_up_to_half_of_its_electrodes(four, learning):
    broken = with_fault(four, "TP9", "railing", 6.3)
    trials = statuses(learning, broken, {1: [MarkBad("TP9")], 2: [MarkBad("PO7"), MarkBad("PO8")]})
    assert {trial.reason for trial in trials[20:40]} == {"flat or railing channels: TP9"}
    assert all(trial.answer and trial.interpolated == ("TP9",) for trial in trials[40:60])
    assert {trial.reason for trial in trials[60:]} == {"too many electrodes are marked bad: TP9, PO7, PO8"}


def test_an_electrode_that_is_bad_from_the_start_counts_as_marked(four, learning):
    setup, broken = learning.for_stream(four.stream, four.rig), with_fault(four, "TP9", "nan")
    marked = decoded(setup, broken, [MarkBad("TP9"), *broken.replay()])
    assert marked[-1].answer
    assert whole(decoded(setup, replace(broken, rig=Rig(bad=("TP9",))))) == whole(marked)
    with pytest.raises(api.UserError, match="missing 3 of the model's 4"):
        require_fit(setup.model.manifest.spec, four.stream, Rig(bad=FOUR[:3]))


def test_trials_are_ranked_once_a_cap_that_was_loose_is_mended(four, learning):
    for name in FOUR:
        four = with_fault(four, name, "loose", 0, 6.3)
    assert all(trial.answer for trial in statuses(learning, four, {})[60:])


def test_marks_and_notes_are_repeated_and_outlive_a_resume(four, six_pictures, tmp_path):
    broken, out = with_fault(four, "TP9", "flat", 6.3), tmp_path / "live"
    script = pylsl.StreamOutlet(pylsl.StreamInfo("operator", "Control", 1, 0, "string", "operator"))

    def play(running, number):
        lab.send(sequence(broken, number).replay())
        has_records(running._session, 20 * (number + 1))

    flags = {"learn": True, "stimuli": six_pictures, "calibration_trials": 15, "control": "operator"}
    with api.live(out=out, **flags) as running, heard("bicap-status") as said:
        with pytest.raises(api.UserError, match="No EEG has come yet"):
            running.mark_bad("TP9")
        with Lab(four.stream) as lab:
            lab.connected()
            play(running, 0)
            play(running, 1)
            status = until(lambda: next((s for s in said if s["faults"].keys() >= {"trials", "electrodes"}), None))
            assert status["state"] == "refusing"
            assert "TP9 is flat. Check the lead" in status["faults"]["electrodes"]
            assert script.wait_for_consumers(PATIENCE_S)
            for command in ("bad Cz", "BAD tp9", "bad TP9", "note =1+1, Gel on TP9"):
                script.push_sample([command])
            until(lambda: line_count(out / "controls.jsonl") == 3)
            until(lambda: not running.faults.keys() & {"trials", "electrodes"})
            play(running, 2)
            until(lambda: said[-1]["marked_bad"] == ["TP9"] and said[-1]["control"]["ignored"] == 1)
            running.mark_bad("PO7")
            with pytest.raises(api.UserError, match="PO8 cannot be marked bad: at least 2 of the 4"):
                running.mark_bad("PO8")
            running.mark_good("PO7")
            with pytest.raises(api.UserError, match="needs some text"):
                running.note(" ")
            running.note("last\nwords")
            running.stop()
    with pytest.raises(api.UserError, match="has ended"):
        running.note("too late")
    with Lab(four.stream) as lab, api.live(resume=out) as running:
        lab.connected()
        play(running, 3)

    controls = read_lines(out / "controls.jsonl")
    assert [tuple(control.values()) for control in controls[1:]] == [
        (40, "mark_bad", "TP9"),
        (40, "note", "=1+1, Gel on TP9"),
        (60, "mark_bad", "PO7"),
        (60, "mark_good", "PO7"),
        (60, "note", "last\nwords"),
    ]
    trials, log = read_lines(out / "trials.jsonl"), (out / "session.log").read_text()
    whole_ones = trials[40:60] + trials[62:]  # the first two after the resume lack the EEG before them
    assert [(trial["status"], trial["interpolated"]) for trial in whole_ones] == [("decoded", ["TP9"])] * 38
    assert log.count("ALARM: TP9 is flat") == 1
    assert "An alarm is over" in log
    api.decode(out, out=tmp_path / "again")
    assert whole(read_lines(tmp_path / "again" / "trials.jsonl")) == whole(trials)
    assert read_lines(tmp_path / "again" / "controls.jsonl") == controls

    headers = export_bids(out, tmp_path / "bids", "01", None, "a", None)
    channels, events = (
        [read_tsv(header.with_name(header.name.replace("eeg.vhdr", end))) for header in headers]
        for end in ("channels.tsv", "events.tsv")
    )
    assert [list(one["status"]) for one in channels] == [["bad", "good", "good", "good"]] * 2
    assert channels[0]["status_description"][0] == "Marked bad by the operator from 11.5 to 16.7 s"
    remarks = [one[one["remark"] != "n/a"][["onset", "trial_type", "remark"]].to_numpy().tolist() for one in events]
    assert remarks[0][1] == ["11.5", "operator_note", "'=1+1, Gel on TP9"]
    assert [remark[2] for remark in remarks[0][2:]] == ["PO7", "PO7", "last words"]
    assert remarks[1] == [["0.0", "operator_marked_bad", "TP9"]]
    assert [m.text for m in read_recordings(headers[0], Rig())[0].markers] == [t["marker"] for t in trials[:60]]


def test_a_session_that_only_records_counts_what_training_will_use(four, six_pictures, tmp_path):
    broken, out, table = with_fault(four, "TP9", "railing", 6.3), tmp_path / "live", read_stimulus_table(six_pictures)
    strays = [replace(marker, text="77") for marker in sequence(broken, 0).markers[:5]]

    def play(running, number, count):
        lab.send(sequence(broken, number).replay())
        until(lambda: (counts := running._session.snapshot().trial_counts) and counts.trials == count)

    with Lab(four.stream) as lab, api.live(stimuli=six_pictures, out=out) as running:
        lab.connected()
        play(running, 0, 20)
        lab.send(strays)
        play(running, 1, 40)
        until(lambda: "because of TP9" in running.faults.get("trials", ""))
        running.mark_bad("TP9")
        until(lambda: line_count(out / "controls.jsonl") == 1)
        play(running, 2, 60)
        has_recorded(running._session, 16.7)
    with Lab(four.stream) as lab, api.live(resume=out) as running:
        lab.connected()
        play(running, 3, 80)
        lab.send(replace(broken, stamps_s=broken.stamps_s + 21.9, markers=()).replay(1.0))
        until(lambda: "No trial has come for 2" in running._session.snapshot().trial_counts.in_words())
        running.note("done")

    summary = json.loads((out / "summary.json").read_text())
    assert [tuple(line.values()) for line in read_lines(out / "controls.jsonl")] == [
        (40, "mark_bad", "TP9"),
        (80, "note", "done"),
    ]
    assert summary["reasons"]["flat or railing channels"] == 20
    assert summary["ignored_markers"] == {"77": 5}
    assert "start no trial: '77' (5×). The table has 1, 2" in (out / "session.log").read_text()
    assert "TP9" in summary["notes"][0]
    trials = read_trials([out], table, Rig(), make_spec(FOUR, (0, 0.8), (1, 30), "Fz"))
    names = [trials.stimuli[number].id for number in trials.stimulus]
    assert summary["usable"] == {name: names.count(name) for name in set(names)}
    assert len(names) > 55
    (eeg,) = (s for s in pyxdf.load_xdf(out / "recording.xdf")[0] if s["info"]["type"] == ["EEG"])
    np.testing.assert_array_equal(eeg["time_series"], broken.samples[: len(eeg["time_series"])])

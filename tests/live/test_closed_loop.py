"""A script runs a session through LSL alone: status, commands, early answers, and whose records are whose."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import bicap as api
from benchmarks.people import smaller_gallery
from realtime.decoding.records import Early, Trial
from realtime.eeg.own_streams import OWN_STREAMS
from realtime.lsl.outlets import marker_outlet
from realtime.store.folder import SessionFolder
from realtime.store.ledger import Ledger
from realtime.store.settings import new_settings
from tests.support.lab import PATIENCE_S, Lab, heard, until
from tests.support.signals import between, first_trials, pushed, read_lines, simulated_viewing, whole


def test_a_script_runs_a_session(viewing, demo_table, tmp_path):
    out, six, short = tmp_path / "live", smaller_gallery(tmp_path, 6), first_trials(viewing, 40)
    # Each of these would pass for the marker stream.
    script, *_others = [marker_outlet(name) for name in ("script", "bicap-early", "bicap-doctor")]
    flags = {"stimuli": demo_table, "calibration_trials": 25, "control": "script", "galleries": [six]}

    def says(**fields):
        until(lambda: statuses and fields.items() <= statuses[-1].items(), f"the status {fields}")
        return statuses[-1]

    with api.live("demo", out=out, **flags) as running, heard("bicap-status") as statuses:
        says(state="waiting", session=running.id, control={"connected": True, "obeyed": 0, "ignored": 0})
        with Lab(short.stream) as lab:
            lab.connected()
            lab.send(between(short, 0, 6.3).replay())
            says(state="calibrating", calibration={"trials": 20, "needed": 25}, marker_stream="stimuli", faults={})
            lab.send(between(short, 6.3, 99).replay())
            says(state="decoding", trials=40, delay_ms=0.0, calibration={"trials": 25, "needed": 25})
            assert until(lambda: statuses[-1]["quality"])["electrodes"] == 63
            for command in (f"gallery {six}", "gallery ../six", "stop it", b"\xff\0", " PAUSE\n"):
                script.push_sample([command])
            says(state="paused", gallery="model", control={"connected": True, "obeyed": 1, "ignored": 4})
            script = None
            script = marker_outlet("script")
            assert script.wait_for_consumers(PATIENCE_S)
            for command in (f"gallery {six.stem}", "recalibrate", "resume"):
                script.push_sample([command])
            says(gallery=six.stem, calibration={"trials": 0, "needed": 25})
        assert says(state="waiting", quality=None)["faults"]["eeg"]
        script.push_sample(["stop"])
        records = list(running.results())
        says(state="finished", faults={})
    assert {record.session for record in records} == {running.id} == {api.open_session(out).id}
    actions = [control["action"] for control in read_lines(out / "controls.jsonl")]
    assert actions == ["gallery", "pause", "gallery", "recalibrate", "continue"]
    assert (out / "session.log").read_text().count("is ignored. This session obeys") == 4


def test_early_answers_reach_each_reader_and_outlive_a_kill(six_pictures, tmp_path):
    run, out = simulated_viewing(six_pictures, trials=60), tmp_path / "live"
    stranger = marker_outlet("bicap-results")
    with ThreadPoolExecutor(1) as pool, Lab(run.stream) as lab:
        with api.live(learn=True, stimuli=six_pictures, calibration_trials=30, out=out) as running:
            far = pool.submit(list, api.results(session=running.id, early=True))
            until(lambda: running._session.outlets and all(map(running._session.outlets.is_read, OWN_STREAMS[:2])))
            lab.connected()
            lab.send(run.replay())
            until(lambda: running._session.snapshot().counts.get("decoded", 0) > 20)
        near = list(running.results(early=True))
    assert not stranger.have_consumers()
    session = api.open_session(out)
    early = [record for record in near if isinstance(record, Early)]
    assert len(early) > 10
    assert whole(early) == whole(session.early) == whole(r for r in far.result() if isinstance(r, Early))
    places = {record.number: place for place, record in enumerate(near) if isinstance(record, Trial)}
    assert all(near.index(answer) < places[answer.trial] for answer in early)
    assert not any(isinstance(record, Early) for record in session.records)

    (out / "early.jsonl").write_text("".join((out / "early.jsonl").read_text().splitlines(keepends=True)[:3]))
    resumed = api.live(resume=out).stop()
    assert (resumed.id, resumed.early) == (session.id, session.early)
    assert resumed.summary.accuracy.early.answers == session.summary.accuracy.early.answers == len(early)


def test_records_are_published_before_any_is_written_and_their_latency_counts_that(viewing, make_setup, tmp_path):
    setup, sent = make_setup(calibration_trials=1), []
    outputs = pushed(setup, short := first_trials(viewing, 4))

    def publish(record, line):
        time.sleep(0.02)
        sent.append(json.loads(line))
        assert not (tmp_path / "trials.jsonl").read_bytes()

    folder = SessionFolder(tmp_path, new_settings(setup, short.rig))
    Ledger(folder, setup, publish=publish).add(outputs, time.perf_counter())
    folder.close()
    trials = read_lines(tmp_path / "trials.jsonl")
    assert trials == [record for record in sent if "status" in record]
    assert trials[-1]["latency_ms"] >= 20 * (sent.index(trials[-1]) + 1)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"markers": "bicap-status"}, "own streams"),
        ({"control": "bicap-results"}, "a stream of its own"),
        ({"control": "stimuli", "markers": "stimuli"}, "a stream of its own"),
        ({"galleries": ["six.gallery"]}, "would do nothing"),
        ({"control": "script", "galleries": ["absent.gallery"]}, "does not exist"),
    ],
)
def test_a_mistake_shows_at_the_start(arguments, words, tmp_path):
    with pytest.raises(api.UserError, match=words):
        api.live("demo", out=tmp_path, **arguments)

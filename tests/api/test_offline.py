"""`load_model`, `decode`, `open_session` and `Pipeline`, as a script uses them."""

import json
import logging
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import mne
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import bicap as api
from benchmarks.people import smaller_gallery
from realtime.matrices import unit_rows
from realtime.models.model import load_model
from realtime.recordings.mne_files import write_simulated_fif
from tests.support.signals import read_lines, simulated_viewing, whole


@pytest.fixture(scope="module")
def run(six_pictures, tmp_path_factory):
    """100 trials of six pictures. The EEG of one stretch is missing."""
    path, viewing = tmp_path_factory.mktemp("api") / "run_raw.fif", simulated_viewing(six_pictures, trials=100)
    viewing.samples[17_000:17_010] = np.nan
    write_simulated_fif(path, viewing.stream, viewing.samples, list(viewing.markers))
    return path


@pytest.fixture(scope="module")
def raw(run):
    return mne.io.read_raw(run, preload=True, verbose="error")


@pytest.fixture(scope="module")
def session(run, six_pictures):
    return api.decode(run, "demo", stimuli=six_pictures, out=run.with_name("session"))


def test_a_pipeline_fed_13_samples_at_a_time_gives_the_records_of_the_command(bicap, run, raw, six_pictures, tmp_path):
    assert bicap("decode", run, "--model", "demo", "--stimuli", six_pictures, "--out", tmp_path).status == 0
    pipeline = api.Pipeline("demo", channels=raw.ch_names, sfreq=1000, unit="uV", stimuli=six_pictures)
    samples, times_s, records = 1e6 * raw.get_data().T, raw.times, []
    for onset_s, marker in zip(raw.annotations.onset, raw.annotations.description, strict=True):
        pipeline.push_marker(int(marker), onset_s)
    for start in range(0, len(samples), 13):
        records += pipeline.push(samples[start : start + 13], times_s[start : start + 13])
    records = whole(records + pipeline.close())
    assert [r for r in records if "status" in r] == whole(read_lines(tmp_path / "trials.jsonl"))
    early = [r for r in records if r.get("kind") == "early"]
    assert early and early == whole(read_lines(tmp_path / "early.jsonl"))
    revisions = [r for r in records if "status" not in r and r not in early]
    assert revisions == whole(read_lines(tmp_path / "revisions.jsonl"))


def test_a_session_has_every_score_and_a_row_for_every_trial(session):
    records, table = read_lines(session.folder / "trials.jsonl"), session.to_dataframe()
    assert session.scores.shape == (100, 200) == np.load(session.folder / "scores.npy").shape
    assert table["trial"].tolist() == list(range(1, 101))
    assert 3 < table["answer"].isna().sum() < 15
    for record, scores, row in zip(records, session.scores, table.itertuples(), strict=True):
        assert np.isnan(scores).all() if "reason" in record else np.isfinite(scores).all()
        if "top" in record:
            order = [session.candidates[column] for column in np.argsort(-scores)]
            assert (order[:5], order.index(row.shown) + 1) == (record["top"], row.rank)
    assert table["correct"].mean() == pytest.approx(session.summary.accuracy.top1)
    again = api.open_session(session.folder)
    np.testing.assert_array_equal(again.scores, session.scores)
    assert again.to_dataframe().equals(table)


def test_evaluate_and_decode_agree_at_every_count_of_repetitions(bicap, run, session, six_pictures):
    report = json.loads(bicap("evaluate", run, "--model", "demo", "--stimuli", six_pictures, "--json").out)
    accuracy = session.summary.accuracy.to_dict()
    assert report["by_repetitions"] == accuracy["accumulated"]
    counts = session.to_dataframe().dropna(subset="answer")["marker"].value_counts()
    assert [(row["repetitions"], row["answers"]) for row in report["by_repetitions"]] == [
        (size, (counts // size).sum()) for size in (1, 2, 4, 8, 16) if counts.max() >= size
    ]
    assert bicap("report", session.folder).status == 0
    page = (session.folder / "report.html").read_text()
    for row in report["by_repetitions"]:
        assert f"<td>{row['repetitions']}</td><td>{row['answers']}</td><td>{row['top1']:.1%} (" in page


def test_a_raw_and_a_model_in_memory_make_a_folder_that_stands_alone(raw, session, six_pictures, tmp_path):
    model = api.Model(load_model("demo"))
    kept = api.decode(raw, model, stimuli=six_pictures, out=tmp_path / "kept")
    passing = api.decode([changing := raw.copy()], model, stimuli=six_pictures)
    changing.apply_function(np.negative)
    moved = kept.folder.rename(tmp_path / "moved")
    assert whole(kept.records) == whole(passing.records) == whole(session.records)
    assert whole(api.decode(moved).records) == whole(session.records)
    assert passing.folder is None
    np.testing.assert_array_equal(passing.to_epochs().get_data(), api.open_session(moved).to_epochs().get_data())


def test_a_sessions_epochs_encode_to_what_it_scored(run, raw, six_pictures):
    """With the first demo model, which fits nothing to the person."""
    released = load_model("demo-1")
    session = api.decode(run, "demo-1", stimuli=six_pictures, method="cosine")
    epochs, ranked = session.to_epochs(), np.isfinite(session.scores[:, 0])
    assert epochs.metadata["trial"].tolist() == (np.flatnonzero(ranked) + 1).tolist()
    assert (epochs.tmin, epochs.ch_names) == (-0.5, api.load_model("demo").channels)
    np.testing.assert_allclose(epochs.get_data()[0], raw.get_data(epochs.ch_names, 700, 2200), atol=1e-9)
    cosines = unit_rows(api.load_model("demo-1").encode(epochs)) @ released.gallery.embeddings.T
    np.testing.assert_allclose(cosines, session.scores[ranked], atol=1e-3)


def test_epochs_decode_as_their_recording_and_short_ones_are_padded(raw, session, six_pictures, tmp_path):
    events, names = mne.events_from_annotations(raw, {str(n): n for n in range(1, 7)}, verbose="error")
    epochs = mne.Epochs(raw, events, names, -0.8, 1.3, baseline=None, verbose="error")
    cut = api.decode(epochs, "demo", stimuli=six_pictures)
    assert not epochs.preload
    ranked = np.isfinite(cut.scores[:, 0])
    assert (cut.scores[ranked].argmax(axis=1) == session.scores[: len(ranked)][ranked].argmax(axis=1)).mean() > 0.8

    # Names that the table does not know give way to the event codes.
    short = mne.Epochs(raw, events, {f"p{n}": n for n in range(1, 7)}, -0.1, 1, preload=True, verbose="error")
    short.save(tmp_path / "short-epo.fif", verbose="error")
    with pytest.warns(UserWarning, match="padded"):
        padded = api.decode(tmp_path / "short-epo.fif", "demo", stimuli=six_pictures)
    assert padded.summary.accuracy.top1 > 0.6 * session.summary.accuracy.top1
    assert padded.summary.person.notes == (
        "The delay is not estimated: that takes epochs from -0.2 to 0.9 s, or a recording.",
    )
    with pytest.raises(api.UserError, match=r"Cut them from -0\.5 to 1 s"):
        api.load_model("demo").encode(short.crop(tmax=0.5))


def test_a_pipelines_controls(raw, six_pictures, tmp_path):
    pipeline = api.Pipeline("demo", raw.ch_names, 1000, unit="V", stimuli=six_pictures, calibration_trials=5)
    volts, records = np.nan_to_num(raw.get_data().T), []

    def twenty(number, shift_s=0.0, stop=5200):
        rows = slice(5200 * number + 600, 5200 * number + 1000 + stop)
        for note in raw.annotations[20 * number : 20 * number + 20]:
            pipeline.push_marker(note["description"], note["onset"] + shift_s)
        found = [r.to_dict() for r in pipeline.push(volts[rows], raw.times[rows] + shift_s)]
        records.append([r for r in found if "status" in r])
        pipeline.restart()

    twenty(0)
    pipeline.pause()
    twenty(1)
    pipeline.resume()
    pipeline.recalibrate()
    pipeline.set_gallery(smaller_gallery(tmp_path, 6))
    twenty(2)
    for note in raw.annotations[:3]:
        pipeline.push_marker(note["description"], note["onset"])
    pipeline.silence(7)
    assert (
        [r["status"] for r in records[0]] == [r["status"] for r in records[2]] == ["calibration"] * 5 + ["decoded"] * 15
    )
    assert [r["reason"] for r in records[1]] == ["paused"] * 20
    assert {name for r in records[2] for name in r["top"]} == set(api.load_model("demo").candidates[:6])
    assert [r.to_dict()["reason"] for r in pipeline.close() if "status" in r.to_dict()] == ["no EEG: none for 7 s"] * 3
    with pytest.raises(api.UserError, match="closed"):
        pipeline.push(volts[:5], raw.times[:5])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: api.decode(run, "demo", calibration_trial=5), "Is it 'calibration_trials'"),
        (lambda run: api.decode(run, "demo", calibration_trials=0), "calibration_trials=0"),
        (lambda run: api.decode(run, "demo", method="best"), "method='best'"),
        (lambda run: api.decode(run, "demo", method="paper", without="all"), "no stage 'all'"),
        (lambda run: api.decode(run), "A model is needed"),
        (lambda run: api.decode(run, 3), "not int"),
        (lambda run: api.decode([], "demo"), "No recording"),
        (lambda run: api.decode(np.zeros((9, 9)), "demo"), "not ndarray"),
        (lambda run: api.decode(run, "demo", bad="Nose"), "--bad names Nose"),
        (lambda run: api.train(run), "--stimuli"),
        (lambda run: api.train(run, stimuli="t.csv", layers=[-1]), "layers="),
        (lambda run: api.load_model(run), "damaged"),
        (lambda run: api.load_model("demo").save(run), "already exists"),
        (lambda run: api.load_model("demo").encode(run), "takes mne.Epochs"),
        (lambda run: api.open_session(run.parent), "not a session folder"),
        (lambda run: api.Pipeline("demo", ["Cz", "Pz"], 250), "missing"),
        (
            lambda run: api.Pipeline("demo", api.load_model("demo").channels, 250).push(np.ones((17, 5)), range(5)),
            "× 17",
        ),
        (lambda run: api.open_session(None), "must be a path"),
        (lambda run: api.Pipeline("demo", 4, 250), "list of names"),
        (lambda run: api.live(trials=3), "only records"),
    ],
)
def test_a_mistake_is_a_user_error(run, call, message):
    with pytest.raises(api.UserError, match=message):
        call(run)


def test_a_call_leaves_the_process_as_it_found_it(run, six_pictures):
    def state():
        loggers = [logging.getLogger(name) for name in ("", "bicap", "realtime", "offline")]
        handlers = [(logger.level, logger.propagate, list(logger.handlers)) for logger in loggers]
        return handlers, signal.getsignal(signal.SIGINT), sys.getswitchinterval(), threadpool_info()

    with threadpool_limits(2):
        before = state()
        api.decode(run, "demo", stimuli=six_pictures)
        assert state() == before


def test_it_prints_nothing_and_loads_neither_torch_nor_qt(run):
    script = (
        "import sys, bicap; bicap.Pipeline('demo', bicap.load_model('demo').channels, 250).close();"
        f"bicap.decode({str(run)!r}, 'demo').to_epochs();"
        "assert not {'torch', 'PyQt6', 'pyqtgraph'} & set(sys.modules)"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "", "")


def test_an_executor_that_has_been_shut_down_costs_no_record(raw, session, six_pictures):
    with ThreadPoolExecutor(1) as pool:
        pipeline = api.Pipeline("demo", raw.ch_names, 1000, unit="V", stimuli=six_pictures, executor=pool)
    for note in raw.annotations:
        pipeline.push_marker(note["description"], note["onset"])
    records = pipeline.push(raw.get_data().T, raw.times) + pipeline.close()
    assert len(records) == len(session.records) + len(session.early)


def test_a_pause_outlasts_a_restart_on_another_clock_and_an_ended_one_does_not(raw):
    pipeline, volts = (
        api.Pipeline("demo", raw.ch_names, 1000, unit="V", calibration_trials=1),
        raw.get_data(stop=3000).T,
    )

    def status(start_s):
        pipeline.restart()
        pipeline.push_marker("1", start_s + 1.2)
        return pipeline.push(volts, start_s + raw.times[:3000])[0].to_dict().get("reason", "ranked")

    assert status(1000) == "ranked"
    pipeline.pause()
    assert status(0) == "paused"
    pipeline.resume()
    assert status(0) == "ranked"


def test_epochs_that_mne_numbered_by_the_alphabet_get_a_warning(raw, six_pictures):
    named = raw.copy().crop(tmax=7)
    named.annotations.rename(dict(zip("123456", ["tree", "oak", "palm", "cactus", "pepper", "tulip"], strict=True)))
    with pytest.warns(UserWarning, match="'cactus' is marker 1"):
        api.decode(mne.Epochs(named, tmin=-0.5, tmax=1, verbose="error"), "demo", stimuli=six_pictures)


def test_lost_records_leave_the_other_rows_in_place(session, tmp_path):
    folder = shutil.copytree(session.folder, tmp_path / "gappy")
    lines = (folder / "trials.jsonl").read_text().splitlines(keepends=True)
    (folder / "trials.jsonl").write_text("".join(lines[:12] + lines[15:]))
    gappy = api.open_session(folder)
    np.testing.assert_array_equal(gappy.scores, np.delete(session.scores, [12, 13, 14], axis=0))
    assert gappy.to_epochs().metadata["trial"].tolist()[11:13] == [12, 16]

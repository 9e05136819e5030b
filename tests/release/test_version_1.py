"""What bf33d87 wrote still opens, and what it offered still works. `write_version_1.py` made these files."""

import inspect
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import bicap as api
import realtime.calibration
from bicap.main import _parser
from realtime.recordings.mne_files import read_with_mne
from tests.support.lab import Lab, has_recorded, until
from tests.support.signals import first_trials, read_lines

FILES = Path(__file__).with_name("version-1")
TABLE = "pictures/stimuli.csv"


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    """The sessions name their files relative to this folder."""
    monkeypatch.chdir(shutil.copytree(FILES, tmp_path / "released"))


def assert_holds(now, then, where="the record"):
    """Every released field is there, with its value. On another processor the release's own scores move by 6e-4."""
    if isinstance(then, dict):
        for name in then.keys() - {"latency_ms"}:
            assert name in now, f"{where} has lost '{name}'"
            assert_holds(now[name], then[name], f"{where}.{name}")
        assert "latency_ms" in now or "latency_ms" not in then
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for new, old in zip(now, then, strict=True):
            assert_holds(new, old, where)
    elif where.endswith(".recording") and then is not None:
        assert Path(now).resolve() == Path(then).resolve()
    else:
        tolerance = 2e-4 if where.endswith(".onset") else 2e-3
        assert now == (pytest.approx(then, abs=tolerance) if isinstance(then, float) else then), where


def assert_same_records(folder, released):
    for name in ("trials.jsonl", "revisions.jsonl"):
        assert_holds(read_lines(Path(folder, name)), read_lines(Path(released, name)))


@pytest.mark.parametrize("method", ["cosine", "paper"])
def test_the_model_gives_the_records_that_it_gave_then(bicap, method):
    flags = ("--stimuli", TABLE, "--method", method, "--calibration-trials", 20, "--device", "cpu")
    assert bicap("decode", "run.fif", "--model", "model.bicap", *flags, "--out", "now").status == 0
    assert_same_records("now", method)
    now, then = (json.loads(Path(folder, "summary.json").read_text()) for folder in ("now", method))
    assert now["accuracy"].pop("accumulated")[0].keys() >= then["accuracy"].pop("accumulated")[0].keys()
    assert_holds(now, then, "the summary")
    for name in ("calibration.npz", "insights.npz"):
        assert set(np.load(Path("now", name))) >= set(np.load(Path(method, name)))
    assert_holds(read_lines(Path("now/controls.jsonl")), read_lines(Path(method, "controls.jsonl")))
    assert (
        json.loads(Path("now/session.json").read_text()).keys()
        >= json.loads(Path(method, "session.json").read_text()).keys()
    )


def test_evaluate_keeps_its_fields(bicap):
    now = json.loads(bicap("evaluate", "run.fif", "--model", "model.bicap", "--method", "paper", "--json").out)
    then = json.loads(Path("evaluate.json").read_text())
    for new, old in zip(now.pop("by_repetitions"), then.pop("by_repetitions"), strict=True):
        assert new.keys() >= old.keys()
        assert (new["repetitions"], new["answers"]) == (old["repetitions"], old["answers"])
    assert_holds(now, then)


def test_the_checkpoint_exports_to_the_same_model(bicap):
    assert bicap("export", "model.checkpoint.pt", "--out", "again.bicap").status == 0
    assert bicap("decode", "cosine", "--model", "again.bicap", "--out", "now").status == 0
    assert_same_records("now", "cosine")


def test_the_gallery_opens():
    six, eight = (api.decode("run.fif", "model.bicap", method="cosine", gallery=g) for g in ("six.gallery", None))
    assert six.candidates == eight.candidates[:6]
    np.testing.assert_allclose(six.scores, eight.scores[:, :6], atol=1e-4)


@pytest.mark.parametrize("folder", ["paper", "live"])
def test_a_session_opens_whole(bicap, folder):
    session, records = api.open_session(folder), read_lines(Path(folder, "trials.jsonl"))
    assert_holds([r.to_dict() for r in session.records if "status" in r.to_dict()], records)
    assert session.summary.to_dict() == json.loads(Path(folder, "summary.json").read_text())
    assert session.candidates == api.load_model("model.bicap").candidates
    for record, row in zip(records, session.scores, strict=True):
        known = {session.candidates[column]: row[column] for column in np.flatnonzero(np.isfinite(row))}
        assert known == pytest.approx(dict(zip(record.get("top", ()), record.get("scores", ()), strict=True)))
    assert len(session.to_dataframe()) == 80
    assert len(session.to_epochs()) == sum("top" in record for record in records)
    assert bicap("report", folder).status == bicap("bids", folder, "--out", "bids").status == 0
    assert "data:image/webp" in Path(folder, "report.html").read_text()


def test_a_live_session_is_repeated_with_its_controls(bicap):
    assert bicap("decode", "live", "--device", "cpu", "--out", "now").status == 0
    assert_same_records("now", "live")


def test_a_live_session_resumes_with_its_repetitions():
    before, run = read_lines(Path("live/trials.jsonl")), first_trials(read_with_mne(Path("run.fif")), 8)
    with Lab(run.stream) as lab, api.live(resume="live", device="cpu", eeg=run.stream.name) as running:
        lab.connected()
        lab.send(run.replay())
        until(lambda: len(read_lines(Path("live/trials.jsonl"))) == 88)
        has_recorded(running._session, run.duration_s)
    records = read_lines(Path("live/trials.jsonl"))
    last = {record["marker"]: record["accumulated"]["repetitions"] for record in before if "top" in record}
    assert records[:80] == before
    assert {r["marker"]: r["accumulated"]["repetitions"] - 1 for r in records[80:]} == last
    assert np.isfinite(api.open_session("live").scores).sum(axis=1)[-9:].tolist() == [5] + [6] * 8


def test_every_command_and_flag_remains():
    commands = _parser()._subparsers._group_actions[0].choices
    for command, flags in json.loads(Path("flags.json").read_text()).items():
        actions = {name: a for a in commands[command]._actions for name in a.option_strings or [a.dest]}
        for flag, then in flags.items():
            assert flag in actions, f"{command} has lost {flag}"
            assert actions[flag].nargs == then["nargs"]
            assert actions[flag].required <= then["required"]
            assert set(actions[flag].choices or then["choices"] or ()) >= set(then["choices"] or ())
        assert {name for name, action in actions.items() if action.required} <= flags.keys()


def test_the_calibration_functions_remain():
    keywords = {"method": "default", "calibration_trials": None, "without": ()}
    for name, positional, defaults in (
        ("calibrate", ["eeg", "image"], keywords),
        ("calibrate_scores", ["scores"], keywords),
        ("retrieval_metrics", ["scores", "truth"], {"k": 5}),
    ):
        parameters = inspect.signature(getattr(realtime.calibration, name)).parameters
        assert list(parameters)[: len(positional)] == positional
        assert {keyword: parameters[keyword].default for keyword in defaults} == defaults
    image = np.eye(6) + 0.1
    assert realtime.calibration.calibrate(image, image).argmax(axis=1).tolist() == list(range(6))
    metrics = realtime.calibration.retrieval_metrics(realtime.calibration.calibrate_scores(image), range(6), k=1)
    assert (metrics.recall[1], metrics.hubness_skew) == (1.0, 0.0)
    assert metrics.occurrences.tolist() == metrics.class_recall.tolist() == [1] * 6
    with pytest.raises(ValueError, match="NaN"):
        realtime.calibration.calibrate_scores(image * np.nan)

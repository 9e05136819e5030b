"""`bicap study` as a whole, on two short runs."""

import csv
import json
import shutil
from html import unescape
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

import bicap as api
from offline.studies.procedure import METHODS
from tests.support.lab import until
from tests.support.signals import rankings, read_lines
from tests.support.studies import write_run

RESNET = "timm:resnet18.a1_in1k"
FLAGS = ("--backbone", RESNET, "--window", 0, 0.5, "--band", 1, 20, "--calibration-trials", 20, "--early", 0)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    return [write_run(folder / name, seed) for seed, name in enumerate(["=$a_b$&甲_sub-007.fif", "sub-007_run-2.fif"])]


@pytest.fixture(scope="module")
def studied(runs, two_pictures, tmp_path_factory):
    out, recipe = tmp_path_factory.mktemp("study"), {"window": (0, 0.5), "band": (1, 20), "early": 0}
    results = api.study(runs, out=out, stimuli=two_pictures, backbone=RESNET, calibration_trials=20, **recipe)
    assert results == json.loads((out / "results.json").read_text())
    return out, results


@pytest.fixture
def again(studied, runs, two_pictures, bicap, tmp_path):
    """The same study on the command line, in a copy of its folder."""
    out = shutil.copytree(studied[0], tmp_path / "copy")
    return out, lambda *flags, data=runs: bicap("study", *data, "--stimuli", two_pictures, *FLAGS, *flags, "--out", out)


def rows_of(path):
    return list(csv.DictReader(path.open(encoding="utf-8")))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


def test_each_fold_is_what_decode_gives_with_a_model_of_the_other_runs(studied, runs, two_pictures, tmp_path):
    out, results = studied
    fold = out / "folds" / results["by_fold"][0]["name"]
    assert (results["by_fold"][0]["training"], results["by_fold"][0]["training_trials"]) == ([runs[1].name], 40)
    for method in ("default", "paper"):
        options = {"calibration_trials": 20, "method": method, "out": tmp_path / method}
        session = api.decode(runs[0], fold / "model.bicap", stimuli=two_pictures, **options)
        own, study = (rankings(read_lines(folder / method / "trials.jsonl")) for folder in (tmp_path, fold))
        assert own == study
        assert session.summary.accuracy.top1 == results["by_fold"][0]["by_method"][method]["top1"]


def test_the_files_agree_and_keep_users_text(studied, runs):
    out, results = studied
    assert results["top1_interval"][0] < results["top1"] < results["top1_interval"][1]
    assert (results["p_value"] < 0.01, results["eeg"]) == (True, "simulated")
    trials, accuracy = rows_of(out / "trials.csv"), rows_of(out / "accuracy.csv")
    for method in METHODS:
        correct = [int(row["correct"]) for row in trials if row["method"] == method]
        row = next(row for row in accuracy if row["method"] == method)
        assert len(correct) == int(row["answers"]) == 80
        assert sum(correct) / 80 == pytest.approx(float(row["top1"])) == results["by_method"][method]["top1"] > 0.7
    assert {row["shown"] for row in trials} == {"'=1+1", "<b>x"}
    assert rows_of(out / "folds.csv")[0]["held_out"] == f"'{runs[0].name}"
    assert runs[0].name in ElementTree.parse(out / "figures" / "participants.svg").getroot().itertext()
    assert (out / "figures" / "repetitions.pdf").read_bytes().startswith(b"%PDF")
    page = (out / "report.html").read_text("utf-8")
    assert runs[0].name not in page
    assert runs[0].name in unescape(page)
    assert results["methods"] in unescape(page)
    facts = ("2 runs of simulated EEG", "1–20 Hz", "0 to 0.5 s", RESNET, "on 40 trials", "first 20 usable")
    assert all(fact in results["methods"] for fact in facts)
    assert "window's end" not in results["methods"]


def test_it_resumes_in_a_job_and_keeps_finished_folds(again, studied):
    (out, study), results = again, studied[1]
    kept, broken = (out / "folds" / fold["name"] for fold in results["by_fold"])
    before = contents(kept)
    (broken / "fold.json").unlink()
    ran = study("--jobs", 2)
    assert (ran.status, "1 of 2 folds are done already" in ran.err) == (0, True)
    assert len(list(out.glob("jobs/*.err"))) == 1
    assert contents(kept) == before
    assert rows_of(out / "accuracy.csv") == rows_of(studied[0] / "accuracy.csv")


def test_other_settings_or_data_are_refused_and_change_nothing(again, runs, tmp_path):
    (out, study), before = again, contents(again[0])
    ran = study("--seed", 1, data=[runs[0], write_run(tmp_path / runs[1].name, 9)])
    assert ran.status == 2
    assert "--seed was 0, and is 1; sub-007_run-2.fif is changed" in ran.err
    assert contents(out) == before


def test_a_foreign_folder_is_never_written_to(again):
    out, study = again
    (out / "study.json").write_text('{"title": "my own notes"}')
    before, ran = contents(out), study()
    assert (ran.status, "is not the folder of a study" in ran.err) == (2, True)
    assert contents(out) == before


def test_a_stopped_study_leaves_no_old_results_and_logs_its_jobs_tracebacks(again, studied, monkeypatch):
    def interrupt(_):
        until(lambda: list(out.glob("jobs/*.err")), "the job")
        raise KeyboardInterrupt

    out, study = again
    (out / "folds" / studied[1]["by_fold"][0]["name"] / "fold.json").unlink()
    monkeypatch.setattr("offline.cluster.jobs.time", SimpleNamespace(sleep=interrupt))
    assert study("--jobs", 1).status == 130
    until(lambda: "KeyboardInterrupt" in (out / "jobs" / "controllers.log").read_text(), "the job's end")
    assert not [*out.glob("figures/*"), *out.glob("*.csv"), *out.glob("re*")]

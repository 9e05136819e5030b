"""`simulate`, `decode`, `evaluate` and `calibrate`."""

import json

import numpy as np
import pytest

from realtime.calibration import calibrate
from tests.support.signals import read_lines


def test_a_simulated_person_is_decoded_better_with_repetitions(bicap, tmp_path):
    run, table = tmp_path / "run.fif", tmp_path / "demo-stimuli" / "stimuli.csv"
    assert bicap("simulate", "--out", run, "--participant", 41, "--repetitions", 4).status == 0
    report = json.loads(bicap("evaluate", run, "--model", "demo", "--stimuli", table, "--json").out)
    assert (report["eeg"], report["candidates"], report["pictures_seen"]) == ("simulated", 200, "none")
    accuracies = [row["top1"] for row in report["by_repetitions"]]
    assert [row["repetitions"] for row in report["by_repetitions"]] == [1, 2, 4]
    assert 0.1 < report["top1"] == accuracies[0] < accuracies[1] < accuracies[2]
    assert report["calibration_error"] < 0.08

    assert bicap("decode", run, "--model", "demo", "--stimuli", table, "--out", tmp_path / "out").status == 0
    ranked = [record for record in read_lines(tmp_path / "out" / "trials.jsonl") if "top" in record]
    labels = {row.split(",")[0]: row.split(",")[2] for row in table.read_text().splitlines()}
    assert np.mean([record["top"][0] == labels[record["marker"]] for record in ranked]) == pytest.approx(report["top1"])
    settled = [record for record in ranked if record["accumulated"]["settled"]]
    assert np.mean([record["accumulated"]["top"][0] == labels[record["marker"]] for record in settled]) > 0.75


def test_without_a_table_there_is_no_accuracy(bicap, viewing, viewing_file, tmp_path):
    ran = bicap("decode", viewing_file, "--model", "demo", "--out", tmp_path)
    records = read_lines(tmp_path / "trials.jsonl")
    assert "ccuracy" not in ran.out + (tmp_path / "summary.json").read_text()
    assert [record["onset"] for record in records] == pytest.approx([marker.time_s for marker in viewing.markers])
    assert {record["recording"] for record in records} == {str(viewing_file)}
    assert all(("reason" in record) != ("top" in record) for record in records)


def test_calibrate_writes_what_the_api_gives(bicap, tmp_path):
    eeg, image = np.random.default_rng(0).normal(size=(2, 30, 8))
    np.savez(tmp_path / "in.npz", eeg=eeg, image=image)
    ran = bicap("calibrate", tmp_path / "in.npz", "--out", tmp_path / "s.npy", "--method", "paper", "--without", "cw")
    np.testing.assert_array_equal(np.load(tmp_path / "s.npy"), calibrate(eeg, image, method="paper", without=["cw"]))
    assert "Hubness" in ran.out

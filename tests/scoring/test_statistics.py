import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.stats import binomtest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from realtime.decoding.records import Answer, Trial
from realtime.epochs.outcomes import Status
from realtime.scoring.accuracy import AccuracyCounter
from realtime.scoring.intervals import wilson
from realtime.scoring.permutation import orders, runs_of
from realtime.scoring.singles import Singles
from realtime.scoring.spreadsheet import csv_bytes
from realtime.scoring.summaries import Conditions


def singles(scores, truth, recordings=None, interval_s=0.6):
    top = np.argsort(-scores, axis=1)[:, :5]
    count = len(truth)
    recordings = np.zeros(count, int) if recordings is None else recordings
    best = np.take_along_axis(scores, top, 1)
    return Singles(scores.shape[1], truth, top, best, np.full(count, 0.5), interval_s * np.arange(count), recordings)


def noisy(truth, classes, signal, seed=0):
    return np.random.default_rng(seed).normal(size=(len(truth), classes)) + signal * np.eye(classes)[truth]


@given(st.integers(1, 500), st.floats(0, 1))
def test_the_interval_is_wilsons(count, share):
    hits = round(share * count)
    assert wilson(hits / count, count) == pytest.approx(binomtest(hits, count).proportion_ci(method="wilson"))


@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.85, 0.15), (0.6, 0.3, 0.1)])
def test_auc_and_balanced_accuracy_are_scikit_learns(shares):
    truth = np.random.default_rng(1).choice(len(shares), 400, p=shares)
    scores = noisy(truth, len(shares), 0.8)
    figures, centred = singles(scores, truth).figures(), scores - scores.mean(axis=1, keepdims=True)
    each = [roc_auc_score(truth == shown, centred[:, shown]) for shown in range(len(shares))]
    assert figures["auc"] == pytest.approx(np.mean(each))
    assert figures["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(truth, scores.argmax(axis=1)))
    assert (figures["p_value"], figures["at_chance"]) == (0.001, False)


def test_many_equal_classes_need_no_auc():
    truth = np.random.default_rng(0).permutation(300) % 200
    figures = singles(noisy(truth, 200, 2), truth).figures()
    assert "auc" not in figures and (figures["tested"], figures["p_value"]) == ("top1", 0.001)


def test_a_short_fast_session_can_be_far_above_chance():
    truth = np.arange(55)
    assert singles(noisy(truth, 200, 2.3), truth, interval_s=0.2).figures()["p_value"] < 0.01


def test_the_intervals_cover_the_truth_with_unequal_classes():
    truth, covered = (np.arange(240) % 6 == 0).astype(int), []
    for seed in range(300):
        figures = singles(noisy(truth, 2, 0.6, seed), truth).class_figures()
        intervals = zip((0.7257, 0.6643), (figures["auc_interval"], figures["balanced_accuracy_interval"]), strict=True)
        covered.append([low < true < high for true, (low, high) in intervals])  # Φ(0.6) and Φ(0.6 / √2)
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.03)


def test_always_naming_the_common_class_is_chance():
    truth = np.random.default_rng(0).choice(3, 300, p=(0.8, 0.1, 0.1))
    figures = singles(noisy(truth, 3, 0) + np.array([9, 0, 0]), truth).figures()
    assert figures["at_chance"] and figures["balanced_accuracy"] == pytest.approx(1 / 3)


@pytest.mark.parametrize(("shown", "answered", "bits"), [("aaab", "aaaa", 0), ("aaab", "aaab", 60), ("a", "a", None)])
def test_naming_the_common_class_earns_no_bits(shown, answered, bits):
    counter = AccuracyCounter(2, {"a": "a", "b": "b"})
    for number, (marker, name) in enumerate(zip(10 * shown, 10 * answered, strict=True), 1):
        answer = Answer((name, "ab".strip(name)), (1, 0), (0.6, 0.4), undecided=False)
        counter.add(Trial(number, number, marker, Status.DECODED, answer=answer))
    accuracy = counter.counted(Conditions(eeg="real", candidates=2, pictures_seen="all"), 1.0)
    assert accuracy.accumulated[0].bits_per_minute == bits


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=1, max_size=60), st.floats(1, 30))
def test_each_order_keeps_every_trial_in_its_run_and_its_stretch(trials, overlap):
    labels, opens = np.array(trials).T
    runs = opens.cumsum()
    for order in orders(labels, runs, overlap, 5):
        assert sorted(order) == list(range(len(labels))) and (runs[order] == runs).all()
        joined = np.flatnonzero((np.diff(labels) == 0) & (np.diff(runs) == 0))
        assert (np.diff(np.argsort(order))[joined] == 1).all()


def test_runs_end_at_rests_and_files_but_not_at_a_slow_pace():
    assert runs_of(np.array([0, 1, 2, 40, 41, 0, 1, 2.0]), np.array([0] * 7 + [1])).tolist() == [0, 0, 0, 1, 1, 2, 2, 3]
    assert not runs_of(15.0 * np.arange(9), np.zeros(9)).any()


def test_drift_in_a_blocked_design_is_not_taken_for_decoding():
    ours = binomial = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        truth = np.repeat(rng.permutation(12) % 2, 20)
        scores = lfilter([1], [1, -0.97], rng.normal(size=(240, 2)), axis=0)
        ours += not singles(scores, truth).figures()["at_chance"]
        binomial += binomtest(int((scores.argmax(axis=1) == truth).sum()), 240, alternative="greater").pvalue < 0.05
    assert ours <= 2 < binomial


@pytest.mark.parametrize("runs", [1, 3])
def test_a_trend_under_two_blocks_a_run_cannot_be_tested(runs):
    truth = np.tile(np.repeat([0, 1], 50), runs)
    scores = np.tile(np.linspace([1, 0], [0, 1], 100), (runs, 1))
    figures = singles(scores, truth, np.repeat(np.arange(runs), 100)).figures()
    assert (figures["auc"], figures["p_value"]) == (1, 1) and "at_chance" not in figures


def test_a_difference_between_runs_is_not_taken_for_decoding():
    rng, runs = np.random.default_rng(0), np.repeat([0, 1], 150)
    truth = np.where(rng.random(300) < 0.85, runs, 1 - runs)
    figures = singles(noisy(runs, 2, 3), truth, runs).figures()
    assert figures["auc"] > 0.75 and figures["at_chance"]
    untestable = singles(noisy(runs, 2, 3), runs, runs).figures()
    assert untestable["p_value"] == 1 and "at_chance" not in untestable


def test_one_class_of_two_has_no_test_and_no_auc():
    figures = singles(noisy(truth := np.zeros(30, int), 2, 1), truth).figures()
    assert figures.keys() == {"calibration_error", "p_value"}


def test_pictures_in_a_fixed_order_can_beat_chance():
    truth = np.arange(200) % 2
    assert singles(noisy(truth, 2, 2), truth).figures()["p_value"] < 0.01


def test_text_stays_text_in_a_spreadsheet():
    cells = ["=1+1", "+x", "-a", "@b", " =c", "\td", "-1+2", 'a,"b"\nc', "größe", "-1", -0.5, None, True]
    _, row = csv.reader(io.StringIO(csv_bytes(["x"], [cells]).decode(), newline=""))
    assert row == [*(f"'{cell}" for cell in cells[:7]), *cells[7:10], "-0.5", "", "1"]

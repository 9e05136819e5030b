"""Intervals and p-values over folds and participants."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from offline.studies.baseline import Lda, answered
from realtime.decoding.records import Trial
from realtime.decoding.repetitions import Repetitions
from realtime.epochs.outcomes import Status
from realtime.scoring.group import Design, cross_validated, pooled
from realtime.scoring.held_out import Estimate, HeldOut
from realtime.scoring.intervals import wilson
from realtime.scoring.summaries import Conditions

IDS = ("a", "b")
CONDITIONS = Conditions(eeg="simulated", candidates=2, pictures_seen="all")


def held_out(participant, shown, margins, refused=0):
    repetitions = Repetitions()
    trials = [
        answered(Trial(n, float(n), IDS[one], Status.DECODED), np.array([0, margin]), IDS, repetitions)
        for n, (one, margin) in enumerate(zip(shown, margins, strict=True))
    ]
    lost = [Trial(len(trials) + n, 0.0, "a", Status.REJECTED, reason="amplitude") for n in range(refused)]
    return HeldOut(participant, 2, {name: name for name in IDS}, [*trials, *lost])


def right_in(participant, hits, count):
    """Each trial has a marker of its own, so there are no repetitions."""
    rng = np.random.default_rng(hits)
    shown, right = rng.permutation(np.arange(count) % 2), rng.permutation(np.arange(count) < hits)
    margins = np.where(right == shown, 1.0, -1.0)
    trials = [
        answered(Trial(n, float(n), str(n), Status.DECODED), np.array([0, margins[n]]), IDS, Repetitions())
        for n in range(count)
    ]
    return HeldOut(participant, 2, {str(n): IDS[one] for n, one in enumerate(shown)}, trials)


def figures(folds, across=False):
    return cross_validated(folds, Design.of(folds, across=across), CONDITIONS)


def test_the_test_keeps_its_level_although_folds_train_on_each_other():
    """Each fold's class difference is noise, and its model is the sum of the others'."""
    rng, found = np.random.default_rng(0), []
    for _ in range(1000):
        differences = rng.normal(size=(5, 60))
        models = differences.sum(axis=0) - differences
        z_scores = (differences * models).sum(axis=1) / np.linalg.norm(models, axis=1)
        folds = [Estimate(0.5 + z / 20, 100, 100, rng.normal(0.5, 1 / 20, 199)) for z in z_scores]
        found.append([pooled(folds, [1] * 5, dependent=dependent).p_value <= 0.05 for dependent in (True, False)])
    level, if_independent = np.mean(found, axis=0)
    assert 0.02 < level < 0.06
    assert if_independent > 0.09


def test_one_participant_s_folds_are_averaged_with_their_refusals_and_unequal_classes():
    rng, shown = np.random.default_rng(0), np.arange(60) % 4 == 0
    runs = [(labels := rng.permutation(shown), 1.5 * labels - 0.75 + rng.normal(size=60)) for _ in range(2)]
    one = figures([held_out("p", labels.astype(int), margins, refused=3) for labels, margins in runs])
    hits = sum(((margins > 0) == labels).sum() for labels, margins in runs)
    assert (one.answers, one.refused, one.commonest_share) == (120, 6, 0.75)
    assert (one.top1, one.top1_with_refused) == pytest.approx((hits / 120, hits / 126))
    assert one.top1_interval == pytest.approx(wilson(hits / 120, 60))
    assert one.auc == pytest.approx(np.mean([roc_auc_score(*run) for run in runs]))
    assert one.balanced_accuracy == pytest.approx(np.mean([balanced_accuracy_score(y, m > 0) for y, m in runs]))
    assert (one.tested, one.at_chance, one.p_value_across_participants) == ("auc", False, None)
    assert [rate.answers for rate in one.by_repetitions] == [120, 58, 28, 12, 4, 2]
    assert one.by_repetitions[1].p_value < 0.01
    assert one.by_repetitions[-1].p_value == 1, "only the common picture has 32 repetitions"


def test_participants_count_alike_and_are_the_unit_of_the_interval():
    folds = [right_in(str(n), *counts) for n, counts in enumerate([(360, 400), (22, 40), (28, 40), (30, 40), (26, 40)])]
    shares, one = [0.9, 0.55, 0.7, 0.75, 0.65], figures(folds)
    assert one.top1 == pytest.approx(np.mean(shares))
    assert one.top1_interval == pytest.approx(stats.ttest_1samp(shares, 0.5).confidence_interval())
    expected = stats.ttest_1samp(shares, 0.5, alternative="greater").pvalue
    assert one.p_value_across_participants == pytest.approx(expected, rel=0.2)
    assert np.ptp(figures(folds, across=True).top1_interval) == pytest.approx(2**0.5 * np.ptp(one.top1_interval))


def test_participants_who_agree_by_luck_give_no_narrow_interval():
    one = figures([right_in("p", 22, 40), right_in("q", 22, 40), held_out("all refused", [], [], refused=40)])
    assert one.top1_interval == pytest.approx(wilson(0.55, 80))
    assert (one.at_chance, one.p_value_across_participants > 0.05) == (True, True)
    assert one.top1_with_refused == pytest.approx(1.1 / 3)


def test_runs_of_one_picture_each_give_no_test():
    one = figures([held_out("p", [n] * 8, [2 * n - 1] * 8) for n in (0, 1)])
    assert (one.top1, one.p_value, one.tested, one.auc) == (1, 1, None, None)


def test_the_baseline_ranks_pictures_that_it_was_never_shown():
    rng = np.random.default_rng(0)
    pictures, shown = rng.normal(size=(60, 4)), np.r_[rng.integers(50, size=300), np.arange(50, 60).repeat(10)]
    values = pictures[shown] @ rng.normal(size=(4, 30)) + rng.normal(size=(400, 30)) + 5 * rng.normal(size=(400, 1)) + 9
    lda = Lda.fit(values[:300], shown[:300], pictures)
    assert lda.predicted
    assert (lda.scores(values[300:]).argmax(axis=1) == shown[300:]).mean() > 0.7

"""Accuracy over time, patterns and the breakdown of trials, on data whose truth is known."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from realtime.decoding.records import Answer, Trial
from realtime.epochs.outcomes import Status
from realtime.reporting.exports import Exports
from realtime.reporting.scalp import pattern_plot
from realtime.scoring.breakdown import agreement, confusions, stretches
from realtime.scoring.information import Labelled, class_features, folds_of, information_over_time
from realtime.scoring.pairwise import Pairs

TIMES_S = np.arange(-10, 30) / 50
WINDOW_S = (0.0, 0.6)


def labelled(epochs, classes, features=None):
    features = class_features(classes.max() + 1, features)
    return Labelled(epochs, TIMES_S, classes, features, np.zeros(len(classes), int), 0.2 * np.arange(len(classes)))


def test_pairwise_accuracy_of_two_unequal_classes_is_the_auc():
    rng = np.random.default_rng(0)
    classes = (rng.random(90) < 0.2).astype(int)
    margins = (classes + rng.normal(size=90)).round(1)
    wins = (pairs := Pairs(classes)).wins(np.column_stack([-margins, margins]), np.eye(2)[classes])
    assert wins / pairs.count == pytest.approx(roc_auc_score(classes, margins))


def test_the_pattern_shows_the_source_and_not_the_channel_that_cancels_its_noise():
    rng = np.random.default_rng(0)
    classes, epochs = rng.integers(2, size=1000), rng.normal(0, 0.5, (1000, 3, len(TIMES_S)))
    epochs[:, :2] += rng.normal(0, 2, (1000, 1, len(TIMES_S)))
    epochs[:, 0] += np.outer(np.where(classes == 0, 1, -1), np.abs(TIMES_S - 0.3) < 0.05)
    found = information_over_time(labelled(epochs, classes), WINDOW_S)
    curve = found.curve
    assert found.found and curve.above_chance.any()
    assert np.abs(curve.times_s[curve.above_chance] - 0.3).max() < 0.09
    assert found.patterns_uv[np.abs(curve.times_s - 0.3).argmin()] == pytest.approx([1, 0, 0], abs=0.25)


def test_two_hundred_pictures_that_come_once_each_are_told_apart_by_their_features():
    rng = np.random.default_rng(0)
    features, epochs = rng.normal(size=(200, 5)), rng.normal(size=(200, 8, len(TIMES_S)))
    epochs += (features @ rng.normal(size=(5, 8)))[..., None] * (np.abs(TIMES_S - 0.2) < 0.05)
    curve = information_over_time(labelled(epochs, np.arange(200), features), WINDOW_S).curve
    assert curve.at(0.2) > 0.9
    assert not information_over_time(labelled(epochs, rng.permutation(200), features), WINDOW_S).found


def test_noise_seldom_passes_for_information_though_epochs_overlap_and_classes_are_unequal():
    rng, errors, alarms = np.random.default_rng(0), [], 0
    for _ in range(20):
        noise = np.lib.stride_tricks.sliding_window_view(rng.normal(size=(4, 1540)), len(TIMES_S), axis=1)
        found = information_over_time(
            labelled(noise[:, :1500:10].swapaxes(0, 1), 1 * (rng.random(150) < 0.2)), WINDOW_S
        )
        errors += list((found.curve.accuracy - 0.5) / found.curve.error)
        alarms += found.curve.above_chance.any() + found.found
    assert abs(np.mean(errors)) < 0.2 and 0.8 < np.std(errors) < 1.15
    assert alarms <= 2


@pytest.mark.parametrize("count", [1, 2, 4])
def test_no_training_epoch_overlaps_a_test_epoch_and_enough_runs_stay_whole(count):
    runs, onsets_s = np.repeat(np.arange(count), 100), np.tile(np.arange(100) / 4, count)
    folds = list(folds_of(runs, onsets_s, 2.0))
    assert (np.sum([test for _, test in folds], axis=0) == 1).all()
    for train, test in folds:
        apart_s = np.abs(onsets_s[train, None] - onsets_s[test])[runs[train, None] == runs[test]]
        assert apart_s.min() >= 2 if count < 4 else not len(apart_s)
        assert train.mean() > 0.6


def test_trials_are_counted_by_stretch_and_by_answer():
    def trial(number, marker, name):
        answer = name and Answer((name, "other"), (1.0, 0.0), (0.6, 0.4), False)
        return Trial(number, float(number), marker, Status.DECODED if name else Status.REJECTED, answer)

    truth, given = {"1": "cat", "2": "dog"}, [("1", "cat")] * 40 + [("2", "fox")] * 30 + [("2", None)] * 50
    trials = [trial(number, *one) for number, one in enumerate([*given, ("9", "cat")], 1)]
    assert [part[:5] for part in stretches(trials, 2, truth)] == [
        (1, 40, 40, 0, 1.0),
        (41, 80, 30, 10, 0.0),
        (81, 120, 0, 40, None),
    ]
    found = confusions(trials, truth)
    assert sorted(one[:4] for one in found) == [("cat", "cat", 40, 40), ("dog", "fox", 30, 30)]
    assert (agreement(found).share, agreement(found).chance) == (1, pytest.approx(25 / 49))


@pytest.mark.parametrize(
    ("channels", "drawn"),
    [
        (["TP9", "AF7", "AF8", "TP10"], "collections"),
        (["Fpz", "AFz", "Fz", "FCz", "Cz", "CPz", "Pz", "Oz", "EXG1"], "images"),
        (["$a_$", "_b", "<c>\x07"], "patches"),
    ],
)
def test_patterns_are_drawn_for_a_headband_a_line_of_electrodes_and_unknown_ones(channels, drawn):
    with (exports := Exports()).drawing():
        figure = pattern_plot(np.arange(len(channels))[None] - 1.0, channels, ["100 ms"])
        exports.figure("patterns", figure)
    assert [kind for kind in ("collections", "images", "patches") if getattr(figure.axes[0], kind)] == [drawn]

"""When and where the EEG tells the pictures apart, whatever the session's model made of it.

At each moment a linear decoder is fitted to some trials and tested on the others.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from realtime.matrices import TINY
from realtime.scoring.group import SHARED_TRAINING_VARIANCE
from realtime.scoring.intervals import Interval, wilson
from realtime.scoring.pairwise import CHANCE, Curve, Pairs

FOLDS = 5
SMOOTHING_S = 0.04
_STEP_S = 0.02
_SHRINKAGE = 0.05
_MOST_FEATURES, _MOST_AXES = 32, 200
_MOST_FOLDS = 10
_MOST_TESTED = 500
_ERRORS_TO_FIND = 2.5


@dataclass(frozen=True)
class Labelled:
    """`epochs` are (trials × channels × times) in the order shown. Row `classes[i]` of `features` is trial i's."""

    epochs: np.ndarray
    times_s: np.ndarray
    classes: np.ndarray
    features: np.ndarray
    runs: np.ndarray
    onsets_s: np.ndarray


@dataclass(frozen=True)
class Information:
    """`patterns_uv` is (times × channels). The folds are whole runs if `by_run`, and else stretches of the session.

    `overall` is the pairwise accuracy of the window's decoders added up.
    """

    curve: Curve
    overall: float
    patterns_uv: np.ndarray
    folds: int
    by_run: bool

    @property
    def interval(self) -> Interval:
        """Of `overall`, as if from as many independent answers as would vary that much by chance."""
        return wilson(self.overall, CHANCE**2 / self.curve.error**2)

    @property
    def found(self) -> bool:
        """Whether the window as a whole tells the pictures apart."""
        return self.overall > CHANCE + _ERRORS_TO_FIND * self.curve.error


def class_features(count: int, embeddings: np.ndarray | None) -> np.ndarray:
    """A few classes each get an axis. Many share their pictures' main features, so that none has to be repeated."""
    if embeddings is not None and count > _MOST_FEATURES // 2:
        return main_features(embeddings)
    if count > _MOST_AXES:  # random directions are nearly at right angles
        return np.random.default_rng(0).standard_normal((count, _MOST_AXES), np.float32)
    return np.eye(count, dtype=np.float32)


def main_features(embeddings: np.ndarray) -> np.ndarray:
    """The pictures' principal components, the largest first."""
    left, sizes, _ = np.linalg.svd(embeddings - embeddings.mean(axis=0), full_matrices=False)
    return (left * sizes)[:, :_MOST_FEATURES].astype(np.float32)


def folds_of(runs: np.ndarray, onsets_s: np.ndarray, span_s: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Masks of the training and the test trials. No epoch of the one shares EEG with an epoch of the other."""
    ranks = np.unique(runs, return_inverse=True)[1]
    fold = ranks % _MOST_FOLDS if _has_runs(runs) else np.arange(len(runs)) * FOLDS // len(runs)
    for test in (fold == number for number in np.unique(fold)):
        train = ~test
        for own in (runs == run for run in np.unique(runs[test])):
            tested_s = onsets_s[own & test]
            train &= ~own | (onsets_s <= tested_s.min() - span_s) | (onsets_s >= tested_s.max() + span_s)
        yield train, test


def _has_runs(runs: np.ndarray) -> bool:
    """Whether each run can be left out and still leave most trials to train on."""
    return bool(np.unique(runs, return_counts=True)[1].max() < 0.4 * len(runs))


def information_over_time(data: Labelled, window_s: tuple[float, float]) -> Information | None:
    """None if no fold has two classes to test, and two to learn from."""
    step_s = float(data.times_s[1] - data.times_s[0])
    half, kept = round(SMOOTHING_S / step_s / 2), np.arange(0, len(data.times_s), max(round(_STEP_S / step_s), 1))
    moments = [data.epochs[..., max(index - half, 0) : index + half + 1].mean(axis=2) for index in kept]
    times_s, targets = data.times_s[kept], data.features[data.classes]
    wins, overall, count, variance, folds = np.zeros(len(kept)), 0.0, 0, 0.0, 0
    for train, test in folds_of(data.runs, data.onsets_s, float(np.ptp(data.times_s))):
        if len(np.unique(data.classes[train])) < 2:
            continue
        decoders, folds = [_decoder(eeg[train], targets[train])[0] for eeg in moments], folds + 1
        for rows in np.array_split(np.flatnonzero(test), -(-test.sum() // _MOST_TESTED)):
            pairs, summed = Pairs(data.classes[rows]), np.zeros_like(targets[rows])
            for index, (eeg, weights) in enumerate(zip(moments, decoders, strict=True)):
                wins[index] += pairs.wins(responses := eeg[rows] @ weights, targets[rows])
                summed += responses * (window_s[0] <= times_s[index] <= window_s[1])
            overall += pairs.wins(summed, targets[rows])
            count, variance = count + pairs.count, variance + pairs.chance_variance
    if not count:
        return None
    curve = Curve(times_s, wins / count, float(np.sqrt(SHARED_TRAINING_VARIANCE * variance)) / count, len(targets))
    patterns_uv = np.array([_pattern(eeg, targets) for eeg in moments])
    return Information(curve, overall / count, patterns_uv, folds, _has_runs(data.runs))


def _decoder(eeg: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (channels × features) weights of a ridge regression, and the EEG's covariance."""
    eeg = eeg - eeg.mean(axis=0)
    covariance = (eeg.T @ eeg / len(eeg)).astype(np.float64)
    ridge = np.diag(_SHRINKAGE * covariance.diagonal() + TINY)
    return np.linalg.solve(covariance + ridge, eeg.T @ targets / len(eeg)).astype(np.float32), covariance


def _pattern(eeg: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Haufe et al. 2014: a filter w, whose output s has the variance wᵀΣw, has the pattern Σw ÷ wᵀΣw.

    Weights also cancel noise, so they are large on electrodes that carry no signal. A pattern is not. The filter is
    the decoder's strongest, signed to rise with the first feature. The pattern is in µV, for one standard deviation
    of the part of s that the pictures explain.
    """
    weights, covariance = _decoder(eeg, targets)
    mix = np.linalg.eigh(weights.T @ covariance @ weights)[1][:, -1]
    strongest, feature = weights @ mix, (targets - targets.mean(axis=0)) @ mix
    explained = np.mean(eeg @ strongest * feature) / (feature.std() + TINY)
    return np.copysign(explained, mix[0]) * covariance @ strongest / (strongest @ covariance @ strongest + TINY)

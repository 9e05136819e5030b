"""How much each source of scores counts, judged by how it did on trials that it had not learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from realtime.matrices import TINY

RECORD_TRIALS = 800
_HALF_LIFE_TRIALS = 300
_MOST_RIVALS = 127
_PRIOR_SD = 0.5
# A ranking needs some weight, even where nothing has worked so far.
_LEAST_WEIGHT = 0.02
_PERSISTENCES = np.array([0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0])
_PRIOR_SHOWINGS = 5
_TRIALS_PER_SCALE = 25


class Entry(NamedTuple):
    """One trial's scores of the candidates in `columns`, of which the first was shown.

    `scores` has a row for each source. `pooled` is the mean of the final scores of the stimulus's `repetitions`.
    """

    columns: np.ndarray
    scores: np.ndarray
    pooled: np.ndarray
    repetitions: int


@dataclass(frozen=True)
class Weights:
    """`sources` multiply the scores of the model, of the clipped epoch and of the covariance features.

    `persistence` is the share of a score's error that is the same on every repetition.
    """

    sources: np.ndarray
    persistence: float = 0.3


def first_weights(*, with_model: bool) -> Weights:
    """With no record, a model counts fully, and all else has to earn its weight."""
    return Weights(np.array([1.0, 0.0, 0.0] if with_model else [0.0, 0.5, 0.0]))


def entry(scores: np.ndarray, shown: int, pooled: np.ndarray, repetitions: int) -> Entry:
    """Of a large gallery only some rivals are kept, evenly spread."""
    count = scores.shape[1]
    rivals = np.arange(1, count, -(-(count - 1) // _MOST_RIVALS))
    columns = (shown + np.append(0, rivals)) % count
    return Entry(columns, scores[:, columns].astype(np.float32), pooled[columns].astype(np.float32), repetitions)


def at_latest_scale(record: Sequence[Entry]) -> list[Entry]:
    """Models that knew few trials gave far too large scores. As they are, they would hold the weights down for long."""
    if not record:
        return []
    variances = np.array([one.scores.var(axis=1) for one in record])
    ages = np.arange(len(record))[::-1] // _TRIALS_PER_SCALE
    spreads = np.sqrt([variances[ages == age].mean(axis=0) for age in range(ages[0] + 1)])
    factors = np.minimum(spreads[0] / (spreads + TINY), 1)
    factors[:, 0] = 1  # the model's own scores do not change as the session learns
    return [one._replace(scores=one.scores * factors[age, :, None]) for one, age in zip(record, ages, strict=True)]


def independent_trials(repetitions: np.ndarray | int, persistence: float) -> np.ndarray | float:
    """How many trials with errors of their own those repetitions are worth."""
    return repetitions / (1 + persistence * (repetitions - 1))


def weigh(record: Sequence[Entry], prior: Weights, half_life: float = _HALF_LIFE_TRIALS) -> Weights:
    """Logistic regression on one gallery's record, oldest trial first. No weight is negative.

    How often each candidate comes is allowed for. Otherwise a lean towards the common class would pass for skill.
    """
    if not record:
        return prior
    width = min(len(one.columns) for one in record)  # the folds of a training may show unequally many candidates
    record = [Entry(one.columns[:width], one.scores[:, :width], one.pooled[:width], one.repetitions) for one in record]
    columns, scores, pooled, repetitions = (np.array(field) for field in zip(*record, strict=True))
    commonness = np.log(np.bincount(columns[:, 0], minlength=columns.max() + 1) + _PRIOR_SHOWINGS)[columns]
    recency = 0.5 ** (np.arange(len(record))[::-1] / half_life)
    scores = scores.astype(np.float64)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs, away = log_softmax(weights @ scores + commonness, axis=1), (weights - prior.sources) / _PRIOR_SD
        slopes = np.einsum("tsc,tc->ts", scores, np.exp(logs)) - scores[:, :, 0]
        return -recency @ logs[:, 0] + away @ away / 2, recency @ slopes + away / _PRIOR_SD

    sources = minimize(loss, prior.sources, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(prior.sources)).x
    if sources.max() < _LEAST_WEIGHT:
        sources = _LEAST_WEIGHT * prior.sources / prior.sources.max()
    if repetitions.max() == 1:
        return Weights(sources, prior.persistence)
    fits = [
        recency @ log_softmax(pooled * np.reshape(independent_trials(repetitions, tried), (-1, 1)), axis=1)[:, 0]
        for tried in _PERSISTENCES
    ]
    return Weights(sources, float(_PERSISTENCES[np.argmax(fits)]))

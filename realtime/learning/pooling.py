"""Answers from log-likelihoods, for one trial and over a stimulus's repetitions.

Repetitions add up the scores that each trial got when it came. No trial is scored again, so no learner ever
scores a trial whose label it has seen.
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from realtime.decoding.records import TOP, Answer, Group, Trial
from realtime.decoding.repetitions import MAX_STIMULI, Repetitions
from realtime.learning.weighing import independent_trials
from realtime.matrices import top_indices

_MOST_SUMS = 10_000_000
_SETTLED = 0.99


class Pool:
    """The repetitions of one gallery. With a large one, the stimuli that were shown longest ago are forgotten."""

    def __init__(self, ids: tuple[str, ...], threshold: float) -> None:
        self._ids, self._threshold = ids, threshold
        self._repetitions = Repetitions(min(_MOST_SUMS // len(ids), MAX_STIMULI))

    def answer(self, trial: Trial, scores: np.ndarray, persistence: float) -> tuple[Trial, np.ndarray, int]:
        """The trial with its answers, and the mean scores of its stimulus with their count."""
        means = self._repetitions.add(trial.marker, scores)
        single, pooled = self._answer(scores, 1, persistence), self._answer(means.mean, means.count, persistence)
        groups = tuple(Group(size, self._names(top_indices(mean, TOP))) for size, mean in means.groups.items())
        return replace(trial, answer=single, accumulated=pooled, groups=groups), means.mean, means.count

    def _answer(self, scores: np.ndarray, count: int, persistence: float) -> Answer:
        best = top_indices(scores, TOP)
        chances = softmax(scores.astype(np.float64) * independent_trials(count, persistence))[best]
        return Answer(
            top=self._names(best),
            scores=tuple(scores[best].tolist()),
            probabilities=tuple(chances.tolist()),
            undecided=bool(chances[0] < self._threshold),
            repetitions=count,
            settled=bool(count > 1 and chances[0] >= _SETTLED),
        )

    def _names(self, columns: np.ndarray) -> tuple[str, ...]:
        return tuple(self._ids[column] for column in columns)

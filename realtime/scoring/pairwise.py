"""Pairwise accuracy: one scale for two classes and for thousands, equal or not, on which chance is a half.

Of two trials with different pictures, it asks whether the first scores higher for its own picture than the second
does. With two classes it is the AUC.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import norm

CHANCE = 0.5
_FALSE_ALARMS = 0.025
_INDEPENDENT_S = 0.05


@dataclass(frozen=True)
class Curve:
    """Pairwise accuracy at each of `times_s`. By chance alone, hardly any curve gets further than `reach` from 0.5."""

    times_s: np.ndarray
    accuracy: np.ndarray
    error: float
    trials: int

    @property
    def reach(self) -> float:
        """Bonferroni's bound. Neighbouring times are alike, so only those some way apart count as tests."""
        return float(self.error * norm.isf(_FALSE_ALARMS / (1 + np.ptp(self.times_s) / _INDEPENDENT_S)))

    @property
    def peak(self) -> int:
        return int(self.accuracy.argmax())

    @property
    def above_chance(self) -> np.ndarray:
        return self.accuracy > CHANCE + self.reach

    def at(self, time_s: float) -> float:
        return float(np.interp(time_s, self.times_s, self.accuracy))


class Pairs:
    """The pairs of trials whose `classes` differ."""

    def __init__(self, classes: np.ndarray) -> None:
        self._differ = classes[:, None] != classes
        self.count = int(self._differ.sum())
        others = self._differ.sum(axis=1).astype(float)
        # A trial is also the other one of many pairs. With two classes this gives Mann and Whitney's variance.
        kinds = max(len(np.unique(classes)), 2)
        self.chance_variance = float((kinds / (kinds - 1)) ** 2 * (others**2).sum() / 12)

    def wins(self, responses: np.ndarray, pictures: np.ndarray) -> float:
        """Both are (trials × dimensions), and a score is their product. A tie is half a win."""
        scores = pictures @ responses.T
        margins = np.sign(scores.diagonal()[:, None] - scores)
        return float(self.count + np.sum(margins, where=self._differ, dtype=np.float64)) / 2

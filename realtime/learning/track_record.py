"""Whether a session that learns has shown that it beats chance. Its confidence has to wait for that."""

import numpy as np
from scipy.special import ndtr

from realtime.calibration.settings import LEAST_SHARPNESS
from realtime.matrices import TINY

_NO_CREDIT_Z, _FULL_CREDIT_Z = 1.0, 3.0


class TrackRecord:
    """Each trial was scored before its label was known, so the sum of their leads is a fair test."""

    def __init__(self) -> None:
        self._lead = self._variance = 0.0
        self._showings = np.ones(0)

    def use(self, candidates: int) -> None:
        self._showings = np.full(candidates, 1 / candidates)

    def add(self, scores: np.ndarray, shown: int) -> None:
        """The lead is over the candidates as often as they come, so leaning to a common class earns nothing."""
        shares = self._showings / self._showings.sum()
        standard = (scores - scores.mean()) / (scores.std() + TINY)
        lead = float(standard[shown] - standard @ shares)
        self._lead, self._variance = self._lead + lead, self._variance + lead**2
        self._showings[shown] += 1

    @property
    def p_value(self) -> float:
        return float(ndtr(-self._z))

    @property
    def credit(self) -> float:
        """Multiplies the scores, so it sets their confidence, and how much they count among repetitions."""
        return float(np.interp(self._z, (_NO_CREDIT_Z, _FULL_CREDIT_Z), (LEAST_SHARPNESS, 1.0)))

    @property
    def _z(self) -> float:
        return self._lead / np.sqrt(self._variance + TINY)

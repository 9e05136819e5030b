"""A running straight-line fit of time against sample number."""

import numpy as np

_MEMORY_S = 120.0
_RATE_PRIOR = 1e-3
_MAX_RATE_ERROR = 0.05
_INDEPENDENT_STAMPS_PER_S = 20.0


class LineFit:
    """Least squares with exponential forgetting, drawn to the nominal rate while the stamps say little.

    After `anchor` the line starts afresh at a new level and keeps what it knows of the slope.
    """

    def __init__(self, sfreq: float) -> None:
        self._sfreq = sfreq
        self.period_s = 1 / sfreq
        self._weight = self._index = self._time_s = 0.0
        self._count = self._xx = self._xy = self._yy = 0.0

    def times(self, first: int, count: int) -> np.ndarray:
        return self._time_s + (np.arange(first, first + count) - self._index) * self.period_s

    def anchor(self, first: int, stamps_s: np.ndarray) -> None:
        steps = np.arange(len(stamps_s)) - (len(stamps_s) - 1) / 2
        self._weight = len(stamps_s)
        self._index = first + (len(stamps_s) - 1) / 2
        self._time_s = float(np.median(stamps_s - steps * self.period_s))

    def update(self, first: int, stamps_s: np.ndarray) -> None:
        count = len(stamps_s)
        keep = float(np.exp(-count / (self._sfreq * _MEMORY_S)))
        if not self._weight:
            self._index, self._time_s = first, float(stamps_s[0])
        # Sums are of the departure from the nominal rate, which keeps them small enough to stay exact.
        x = np.arange(first, first + count) - self._index
        y = stamps_s - self._time_s - x / self._sfreq
        self._weight = self._weight * keep + count
        mean_x, mean_y = x.sum() / self._weight, y.sum() / self._weight
        self._count = self._count * keep + count
        self._xx = self._xx * keep + (x * x).sum() - self._weight * mean_x**2
        self._xy = self._xy * keep + (x * y).sum() - self._weight * mean_x * mean_y
        self._yy = self._yy * keep + (y * y).sum() - self._weight * mean_y**2
        self._index += mean_x
        self._time_s += mean_y + mean_x / self._sfreq
        if self._xx > 0:
            noise = max(self._yy - self._xy**2 / self._xx, 0.0) / self._count
            prior = noise * self._sfreq / _INDEPENDENT_STAMPS_PER_S / (_RATE_PRIOR / self._sfreq) ** 2
            error = np.clip(self._xy / (self._xx + prior) * self._sfreq, -_MAX_RATE_ERROR, _MAX_RATE_ERROR)
            self.period_s = (1 + float(error)) / self._sfreq

"""Keeps the calibration: fitted on the first trials, then refitted on the latest ones."""

import math
from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np

from realtime.calibration.calibrator import Calibration, Calibrator

REFIT_EVERY = 50
REFIT_DELAY = 10
REFIT_MEMORY = 400

# Starts a job, and gives a function that waits for its result.
Defer = Callable[[Callable[[], Calibration]], Callable[[], Calibration]]


def when_needed(job: Callable[[], Calibration]) -> Callable[[], Calibration]:
    return job


class Ranker:
    """A refit starts and takes effect at fixed trial counts, so the time it takes changes no score."""

    def __init__(self, calibrator: Calibrator, shown: int | None, *, refit: bool, defer: Defer) -> None:
        self.calibration: Calibration | None = None
        self._calibrator, self._shown, self._defer = calibrator, shown, defer
        self._refit = refit and calibrator.adaptive
        self._history: deque[np.ndarray] = deque()
        self.observed = 0
        self.refit_until = math.inf
        self._since_window = 0
        self._coming: Callable[[], Calibration] | None = None

    def start(self, window: np.ndarray) -> np.ndarray:
        """Fit on the window, and give its own scores."""
        self.calibration, scores = self._calibrator.fit(window, self._shown)
        self._history = deque(window, maxlen=max(REFIT_MEMORY, len(window)))
        self._since_window, self._coming = 0, None
        return scores

    def use(self, calibrator: Calibrator) -> None:
        """Fit for other candidates, on the trials at hand."""
        self._calibrator = calibrator
        if self.calibration is not None:
            self.start(np.array(self._history))

    def observe(self, embedding: np.ndarray) -> None:
        """Take in a trial that has been scored."""
        self.observed += 1
        if not self._refit or self.observed > self.refit_until:
            return
        self._history.append(embedding)
        self._since_window += 1
        if self._since_window % REFIT_EVERY == 0:
            self._coming = self._defer(partial(self._fit, list(self._history)))
        elif self._since_window % REFIT_EVERY == REFIT_DELAY and self._coming is not None:
            self.calibration, self._coming = self._coming(), None

    def _fit(self, rows: list[np.ndarray]) -> Calibration:
        return self._calibrator.fit(np.array(rows), self._shown)[0]

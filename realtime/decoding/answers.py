"""From scores to answers, for one trial and over a stimulus's repetitions."""

from collections.abc import Sequence

import numpy as np

from realtime.calibration.arrays import top_indices
from realtime.calibration.calibrator import Calibration
from realtime.calibration.confidence import is_settled, probabilities
from realtime.calibration.settings import ConfidenceSettings
from realtime.decoding.records import TOP, Answer

MAX_STIMULI = 20_000


class Answers:
    """Keys are opaque: they say that two trials showed one stimulus, never which."""

    def __init__(self, ids: Sequence[str], settings: ConfidenceSettings, threshold: float) -> None:
        self.ids, self._settings, self._threshold = ids, settings, threshold
        self._sums: dict[str, tuple[np.ndarray, int]] = {}

    def single(self, calibration: Calibration, embedding: np.ndarray, scores: np.ndarray) -> Answer:
        return self._answer(calibration, embedding - calibration.mean, scores, 1)

    def accumulated(self, calibration: Calibration, embedding: np.ndarray, key: str, single: Answer) -> Answer:
        """Each trial counts by its departure from the mean of its own time, so drift does not pile up."""
        total, count = self._sums.pop(key, (np.zeros_like(embedding), 0))
        total, count = self._sums[key] = (total + (embedding - calibration.mean), count + 1)
        if len(self._sums) > MAX_STIMULI:
            del self._sums[next(iter(self._sums))]
        if count == 1:
            return single
        departure = total / count
        return self._answer(calibration, departure, calibration.score((calibration.mean + departure)[None])[0], count)

    def _answer(self, calibration: Calibration, departure: np.ndarray, scores: np.ndarray, count: int) -> Answer:
        evidence = calibration.evidence(departure[None], scores[None])[0]
        best = top_indices(scores, TOP)
        chances = probabilities(evidence, count, self._settings)[best]
        return Answer(
            top=tuple(self.ids[index] for index in best),
            scores=tuple(scores[best].tolist()),
            probabilities=tuple(chances.tolist()),
            undecided=bool(chances[0] < self._threshold),
            repetitions=count,
            settled=is_settled(evidence[best[0]], evidence[best[1]], count, self._settings),
        )

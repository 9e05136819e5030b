"""The default method for a model that `--learn` wrote. Its scores are log-likelihoods, and need no whitening."""

from dataclasses import dataclass

import numpy as np

from realtime.calibration.balancing import balance
from realtime.calibration.calibrator import Calibration, Calibrator
from realtime.calibration.candidates import Candidates
from realtime.calibration.default import DefaultCalibration
from realtime.calibration.selection import Selection
from realtime.calibration.settings import CalibrationSettings, Method
from realtime.calibration.whitening import Whitener
from realtime.matrices import spread, times

# The window's mean and the model's own count alike when the window has this many trials.
_TRIALS_TO_CENTRE = 20


class _Products(Candidates):
    """Candidates that are compared with a query as it is, since its length says how much it shows."""

    def __init__(self, embeddings: np.ndarray) -> None:
        self._centred, self.count = (embeddings - embeddings.mean(axis=0)).astype(np.float32), len(embeddings)

    def normalise(self, queries: np.ndarray) -> np.ndarray:
        return queries

    def normalised_scales(self, scales: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return scales

    def plain(self, queries: np.ndarray) -> np.ndarray:
        return times(queries, self._centred.T)

    def whitened(self, queries: np.ndarray, step: int = 1) -> np.ndarray:
        return times(queries, self._centred[::step].T)


@dataclass(frozen=True)
class _Likelihoods(Calibration):
    def evidence(self, departures: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return scores / self.spread


class LikelihoodCalibrator(Calibrator):
    """A score is the product of both embeddings, less half the squared size of the candidate's expected response.

    `response_map` (dimensions + 1 × k) gives that response. Its last row is the offset. The window only centres.
    """

    def __init__(self, embeddings: np.ndarray, response_map: np.ndarray, settings: CalibrationSettings) -> None:
        super().__init__(len(embeddings), Method.DEFAULT, settings)
        self.adaptive, self.response_map = False, response_map
        self._candidates = _Products(embeddings)
        self._penalty = 0.5 * ((embeddings @ response_map[:-1] + response_map[-1]) ** 2).sum(axis=1)

    def fit(self, window: np.ndarray, shown: int | None = None) -> tuple[Calibration, np.ndarray]:
        fitted = self._centred(window, Selection.of(shown, self._candidates.count, len(window)))
        scores = fitted.geometric(fitted.similarity(window))
        deviation = spread(scores, within_rows=True)
        # Standardised scores times their deviation are the log-likelihoods again.
        usual = self.settings.confidence
        confidence = usual.model_copy(update={"sharpness": usual.sharpness * deviation, "signal": 0.0})
        return _Likelihoods(fitted, window, fitted.whitener.mean, 1.0, deviation, confidence), scores

    def batch(self, rows: np.ndarray, shown: int | None = None) -> np.ndarray:
        fitted = self._centred(rows, Selection.of(shown, self._candidates.count))
        return fitted.geometric(fitted.similarity(rows))

    def _centred(self, rows: np.ndarray, selection: Selection) -> DefaultCalibration:
        """The mean of a few pictures out of many is their response, and no offset."""
        share = 0.0 if selection is Selection.FEW else len(rows) / (len(rows) + _TRIALS_TO_CENTRE)
        centring = Whitener.shift(share * rows.mean(axis=0))
        return DefaultCalibration(self._candidates, centring, self._penalty, 1.0, 1.0, 0.0)


class SummedLikelihoods(Calibrator):
    """For the batches of a session that learns, whose rows are log-likelihoods already.

    Unlikely candidates have the widest scores there, so a hub penalty would bury the right ones.
    """

    def prepare(self, rows: np.ndarray) -> np.ndarray:
        return rows.astype(np.float32)

    def batch(self, rows: np.ndarray, shown: int | None = None) -> np.ndarray:
        if self.method is Method.BALANCED and Selection.of(shown, rows.shape[1]) is not Selection.FEW:
            balance(rows)
        return rows

"""The probability that an answer is right, and when more repetitions would not change it."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from realtime.calibration.settings import ConfidenceSettings

_OUTSIDE_PRIOR = 0.02
_FEWEST_TO_SETTLE = 2


def logits(evidence: np.ndarray, counts: np.ndarray, settings: ConfidenceSettings) -> np.ndarray:
    """(rows × C + 1) log-odds from each row's mean standardised scores over `counts` repetitions.

    The shown picture's score is raised by `signal`. Of the variance around that, the share `persistence` is
    the same on every repetition and the rest averages out. The last column is the case that no candidate
    drove the trials: a picture outside the gallery, or no response at all.
    """
    scale = (settings.sharpness / (settings.persistence + (1 - settings.persistence) / counts))[:, None]
    outside = scale * settings.signal / 2 + np.log(evidence.shape[1] * _OUTSIDE_PRIOR / (1 - _OUTSIDE_PRIOR))
    return np.hstack([scale * evidence, outside])


def probabilities(evidence: np.ndarray, count: int, settings: ConfidenceSettings) -> np.ndarray:
    """For one row. They sum to 1 less the probability that the picture is none of the candidates."""
    row = logits(evidence[None].astype(np.float64), np.array([count]), settings)[0]
    odds = np.exp(row - row.max())
    return odds[:-1] / odds.sum()


def is_settled(best: float, second: float, count: int, settings: ConfidenceSettings) -> bool:
    """A sequential probability ratio test on the two best mean scores: their summed gap must pass a bound.

    The best must also look like a response to a picture, or noise alone would settle sooner or later.
    """
    variance = 1 - min(settings.persistence, 0.9)
    responds = best > settings.signal / 2 + 2 * np.sqrt(variance / count)
    return bool(count >= _FEWEST_TO_SETTLE and responds and count * (best - second) > variance)


def fit_confidence(evidence: np.ndarray, counts: np.ndarray, truth: np.ndarray) -> ConfidenceSettings:
    """Maximum likelihood of the best answer's being right or wrong, on labelled validation rows.

    Without repetitions, `persistence` keeps its default.
    """
    rows, best = np.arange(len(truth)), evidence.argmax(axis=1)
    start = ConfidenceSettings(signal=float(evidence[rows, truth].mean()))

    def settings(values: np.ndarray) -> ConfidenceSettings:
        return start.model_copy(update={"sharpness": float(values[0]), "persistence": float(values[1])})

    def loss(values: np.ndarray) -> float:
        odds = logits(evidence, counts, settings(values))
        first = odds[rows, best]
        odds[rows, best] = -np.inf
        margins = first - logsumexp(odds, axis=1)
        return float(np.logaddexp(0, np.where(best == truth, -margins, margins)).mean())

    bounds = [(0, 10), (0.02, 1) if counts.max() > 1 else (start.persistence,) * 2]
    return settings(minimize(loss, [start.sharpness, start.persistence], bounds=bounds).x)

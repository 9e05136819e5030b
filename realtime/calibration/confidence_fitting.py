"""Fits the confidence settings: to labelled answers in training, or to an expected accuracy in a session."""

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import logsumexp, softmax

from realtime.calibration.confidence import logits
from realtime.calibration.settings import LEAST_SHARPNESS, ConfidenceSettings
from realtime.matrices import TINY

_SHARPEST = 20.0
_POWERS = (0.5, 1.5)
_STEP = 0.02


def fit_confidence(
    start: ConfidenceSettings, evidence: np.ndarray, counts: np.ndarray, strengths: np.ndarray, truth: np.ndarray
) -> ConfidenceSettings:
    """`start`, with the sharpness, persistence and power that best predict whether each first answer is right.

    Without repetitions, `persistence` stays as it is, and so does `power` if all strengths are 1.
    """
    rows, best = np.arange(len(truth)), evidence.argmax(axis=1)

    def settings(values: np.ndarray) -> ConfidenceSettings:
        return start.model_copy(update=dict(zip(("sharpness", "persistence", "power"), values.tolist(), strict=True)))

    def loss(values: np.ndarray) -> float:
        odds = logits(evidence, counts, settings(values), strengths)
        first = odds[rows, best]
        odds[rows, best] = -np.inf
        margins = first - logsumexp(odds, axis=1)
        return float(np.logaddexp(0, np.where(best == truth, -margins, margins)).mean())

    bounds = [(0, _SHARPEST), (0.02, 1) if counts.max() > 1 else (start.persistence,) * 2]
    first = [start.sharpness, start.persistence, start.power]
    *fitted, power = minimize(loss, first, bounds=[*bounds, _POWERS], tol=1e-6).x
    # The power describes how people differ, and validation holds few people. So it moves only half of the way.
    power = (power + start.power) / 2
    values = minimize(loss, [*fitted, power], bounds=[*bounds, (power, power)], tol=1e-6).x
    # Validation also chose the network's epoch, so it flatters the model, and the more so the fewer its trials.
    # The sharpness is therefore taken one standard error below its best value.
    step = np.array([_STEP, 0, 0])
    curvature = (loss(values + step) - 2 * loss(values) + loss(values - step)) / _STEP**2
    values[0] = max(values[0] - 1 / np.sqrt(max(curvature * len(truth), TINY)), LEAST_SHARPNESS)
    return settings(values)


def borrow_confidence(evidence: np.ndarray, reference: np.ndarray, settings: ConfidenceSettings) -> ConfidenceSettings:
    """Settings for one method's single trials, given another method's evidence for them and its `settings`.

    The other method's probabilities say how often this one's first answers are right. The sharpness is set so that
    the mean confidence equals that.
    """
    firsts, once = (np.arange(len(evidence)), evidence.argmax(axis=1)), np.ones(len(evidence))

    def mean_probability(rows: np.ndarray, sharpness: float) -> float:
        odds = logits(rows, once, settings.model_copy(update={"sharpness": sharpness}))
        return float(softmax(odds, axis=1)[firsts].mean())

    expected = mean_probability(reference, settings.sharpness)
    if mean_probability(evidence, settings.sharpness) <= expected:
        return settings
    sharpness = 0.0
    if mean_probability(evidence, 0.0) < expected:
        sharpness = brentq(lambda value: mean_probability(evidence, value) - expected, 0, settings.sharpness, xtol=0.01)
    return settings.model_copy(update={"sharpness": sharpness})

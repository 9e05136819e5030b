"""Without labels: does calibration make trials point more clearly at one candidate each than cosine does?"""

import numpy as np
from scipy.special import expit

from realtime.calibration.arrays import blocks, unit_rows

_TRUE_SCORE_SD = 2.5
_NATS_PER_ROOT_TRIAL = 3.0


def trust_in_calibration(calibrated: np.ndarray, cosine: np.ndarray) -> float:
    """From 0 to 1, given both methods' held-out scores of one window.

    When the window shows only a few pictures, its mean and its strong directions are those pictures, and
    removing them flattens the scores. A large offset can make cosine point clearly too, but at one candidate
    for every trial, so cosine's evidence is docked by the square of the share its rows have in common.
    """
    evidence, _ = _evidence(calibrated)
    cosine_evidence, common_share = _evidence(cosine)
    advantage = evidence - cosine_evidence + common_share**2
    return float(expit(_NATS_PER_ROOT_TRIAL * np.sqrt(len(cosine)) * advantage))


def _evidence(scores: np.ndarray) -> tuple[float, float]:
    """The mean log-likelihood that one score per row is raised, and the mean correlation between rows."""
    count, width = scores.shape
    total, pattern = 0.0, np.zeros(width)
    for rows in blocks(count, width):
        standard = unit_rows(scores[rows] - scores[rows].mean(axis=1, keepdims=True))
        pattern += standard.sum(axis=0)
        logits = np.float32(_TRUE_SCORE_SD * np.sqrt(width)) * standard
        peaks = logits.max(axis=1, keepdims=True)
        total += float((peaks[:, 0] + np.log(np.exp(logits - peaks).mean(axis=1))).sum())
    return total / count, max((pattern @ pattern - count) / (count * (count - 1)), 0.0)

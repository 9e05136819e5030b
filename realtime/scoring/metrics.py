"""Measures of scores against the truth: recall, hubness, calibration error and information rate."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from realtime.errors import UserError
from realtime.matrices import popularity

_RECALL_KS = (1, 2, 5, 10, 20)
_FEWEST_FOR_HUBNESS = 20
_UNEQUAL_RATIO, _UNEQUAL_TRIALS = 1.5, 5


@dataclass(frozen=True)
class RetrievalMetrics:
    """`recall[k]` is the share of rows that have their true candidate among their best k.

    `occurrences` counts the rows that have each candidate among their best k. A candidate with far more than its
    share is a hub, so the skew of these counts measures hubness. `class_recall` is each candidate's own recall at
    k, and NaN for one that was never shown.
    """

    recall: dict[int, float]
    occurrences: np.ndarray
    hubness_skew: float
    class_recall: np.ndarray


def retrieval_metrics(scores: ArrayLike, truth: ArrayLike, *, k: int = 5) -> RetrievalMetrics:
    """Measure (Q × C) scores, given each row's true column. A tie counts against the true candidate."""
    matrix, columns = np.asarray(scores), np.asarray(truth)
    if matrix.ndim != 2 or columns.shape != matrix.shape[:1] or not np.isin(columns, range(matrix.shape[1])).all():
        raise UserError(f"truth must give one column number for each row of the {matrix.shape} scores.")
    if not np.isfinite(matrix).all():
        raise UserError("scores has NaN or infinite values.")
    columns = columns.astype(int)
    ranks = true_ranks(matrix, columns)
    occurrences = popularity(matrix, k)
    shown = np.bincount(columns, minlength=matrix.shape[1])
    hits = np.bincount(columns, ranks <= k, minlength=matrix.shape[1])
    return RetrievalMetrics(
        recall={top: float((ranks <= top).mean()) for top in sorted({*_RECALL_KS, k})},
        occurrences=occurrences,
        hubness_skew=hubness_skew(occurrences),
        class_recall=np.where(shown > 0, hits / np.maximum(shown, 1), np.nan),
    )


def are_unequal(counts: Collection[int]) -> bool:
    """Whether some classes were shown far more often than others."""
    return max(counts) >= max(_UNEQUAL_RATIO * min(counts), min(counts) + _UNEQUAL_TRIALS)


def hubness_matters(candidates: int) -> bool:
    """Among few candidates, the counts only say how often each was shown."""
    return candidates >= _FEWEST_FOR_HUBNESS


def hubness_skew(occurrences: np.ndarray) -> float:
    deviations = occurrences - occurrences.mean()
    return float((deviations**3).mean() / deviations.std() ** 3) if deviations.any() else 0.0


def true_ranks(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return (scores >= scores[np.arange(len(scores)), truth][:, None]).sum(axis=1)


def calibration_error(confidence: np.ndarray, correct: np.ndarray, bins: int = 10) -> float:
    """Expected calibration error over equal-width bins of confidence."""
    which = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, confidence - correct)).sum() / len(confidence))


def bits_per_minute(accuracy: float, candidates: int, answer_s: float) -> float:
    """Wolpaw's information transfer rate, when an answer takes `answer_s`. It is 0 at or below chance."""
    if accuracy <= 1 / candidates:
        return 0.0
    miss = (1 - accuracy) * np.log2((1 - accuracy) / (candidates - 1)) if accuracy < 1 else 0.0
    return float(np.log2(candidates) + accuracy * np.log2(accuracy) + miss) * 60 / answer_s

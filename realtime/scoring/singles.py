"""The figures that need every single trial at once: the p-value, AUC, balanced accuracy and calibration error."""

from array import array
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata

from realtime.decoding.records import DIGITS, TOP, Answer, Early
from realtime.scoring import permutation
from realtime.scoring.intervals import Interval, wilson
from realtime.scoring.metrics import are_unequal, calibration_error


@dataclass(frozen=True)
class Singles:
    """Ranked trials in order. `truth` and `top` (trials × up to five, best first) hold candidates' numbers.

    `scores` are those of `top`. `recordings` numbers each trial's file.
    """

    candidates: int
    truth: np.ndarray
    top: np.ndarray
    scores: np.ndarray
    confidence: np.ndarray
    onsets_s: np.ndarray
    recordings: np.ndarray

    @property
    def answer(self) -> np.ndarray:
        return self.top[:, 0]

    @property
    def runs(self) -> np.ndarray:
        return permutation.runs_of(self.onsets_s, self.recordings)

    @property
    def needs_balance(self) -> bool:
        """Two classes were shown, or some far more often than others."""
        counts = self._counts[self._counts > 0].tolist()
        return len(counts) == 2 or are_unequal(counts)

    def figures(self) -> dict[str, Any]:
        """Under the names of `summaries.Singly`."""
        error = calibration_error(self.confidence, self.answer == self.truth)
        return {"calibration_error": error} | self.class_figures() | self._test()

    def class_figures(self) -> dict[str, Any]:
        return self.balanced_figures() if self.needs_balance else {}

    def balanced_figures(self) -> dict[str, Any]:
        """It takes two classes or more."""
        counts = self._counts[self._counts > 0]
        balanced = self._balanced_accuracy(self.truth)
        worth = float(len(counts) ** 2 / (1 / counts).sum())  # as many trials of equal classes would be as exact
        auc, interval = self._auc(worth)
        return {
            "auc": auc,
            "auc_interval": interval,
            "balanced_accuracy": balanced,
            "balanced_accuracy_interval": wilson(balanced, worth),
            "commonest_share": float(counts.max() / counts.sum()),
        }

    def leaning(self, candidate: int) -> np.ndarray:
        """How far each trial favours it over the others of its record. One that the record lacks comes last."""
        rows, places = np.nonzero(self.top == candidate)
        values = np.full(len(self.truth), -np.inf)
        values[rows] = self.scores[rows, places] - self.scores[rows].mean(axis=1)
        return values

    def statistic(self, name: str) -> Callable[[np.ndarray], float]:
        """`top1`, `balanced_accuracy` or the `auc` of two classes, as a function of the labels in any order."""
        if name == "top1":
            return lambda labels: (labels == self.answer).mean()
        if name == "balanced_accuracy":
            return self._balanced_accuracy
        ranks, own = rankdata(self.leaning(0)), int((self.truth == 0).sum())
        pairs = own * (len(ranks) - own)
        return lambda labels: (ranks @ (labels == 0) - own * (own + 1) / 2) / pairs if pairs else 0.5

    @property
    def _counts(self) -> np.ndarray:
        return np.bincount(self.truth)

    def _balanced_accuracy(self, labels: np.ndarray) -> float:
        counts = self._counts
        return float((1 / counts[labels[labels == self.answer]]).sum() / np.count_nonzero(counts))

    def _auc(self, worth: float) -> tuple[float, Interval]:
        """The mean over classes of each against the rest. DeLong's variance says how many trials it is worth."""
        classes, aucs, influence = np.unique(self.truth), [], np.zeros(len(self.truth))
        for shown in classes:
            values, own = self.leaning(shown), self.truth == shown
            above, below = _share_below(values[own], values[~own]), 1 - _share_below(values[~own], values[own])
            aucs.append(above.mean())
            influence[own] += (above - aucs[-1]) / len(above)
            influence[~own] += (below - aucs[-1]) / len(below)
        auc, variance = float(np.mean(aucs)), float(influence @ influence) / len(classes) ** 2
        return auc, wilson(auc, auc * (1 - auc) / variance if variance > 1e-12 else worth)

    def _test(self) -> dict[str, Any]:
        name = "auc" if self.candidates == 2 else "balanced_accuracy" if self.needs_balance else "top1"
        overlap = permutation.overlap_of(self.onsets_s)
        return permutation.tested(name, self.statistic(name), self.truth, self.runs, overlap)


def _share_below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each value, the share of the `others` that it beats. A tie counts half."""
    others = np.sort(others)
    return (np.searchsorted(others, values, "left") + np.searchsorted(others, values, "right")) / (2 * len(others))


class SinglesLog:
    """Collects them as their records are written, rounding included, so that a saved session gives the same figures.

    `names` gives the candidates their numbers, in the order in which they first came up.
    """

    def __init__(self, candidates: int) -> None:
        self.names: dict[str, int] = {}
        self._candidates, self._recordings = candidates, dict[str | None, int]()
        self._numbers, self._values = array("i"), array("d")

    def add(self, answer: Answer | Early, truth: str, onset_s: float, recording: str | None = None) -> None:
        self._numbers.append(self._recordings.setdefault(recording, len(self._recordings)))
        self._numbers.extend(self.names.setdefault(name, len(self.names)) for name in (truth, *answer.top))
        self._values.extend(round(value, DIGITS) for value in (onset_s, answer.confidence, *answer.scores))

    def singles(self) -> Singles:
        width = 2 + min(self._candidates, TOP)
        numbers, values = (np.array(column).reshape(-1, width) for column in (self._numbers, self._values))
        return Singles(
            self._candidates, numbers[:, 1], numbers[:, 2:], values[:, 2:], values[:, 1], values[:, 0], numbers[:, 0]
        )

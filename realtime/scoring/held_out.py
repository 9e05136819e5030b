"""What one fold's held-out trials measure, in a form that can be averaged over folds and participants."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy.stats import norm

from realtime.decoding.records import Trial
from realtime.scoring import permutation
from realtime.scoring.accuracy import AccuracyCounter
from realtime.scoring.intervals import Interval
from realtime.scoring.singles import Singles


@dataclass(frozen=True)
class Estimate:
    """A share of so many `answers`. It is as exact as a share of `worth` independent ones.

    If it is tested, `null` has its value under each relabelling.
    """

    value: float
    answers: int
    worth: float
    null: np.ndarray | None = None

    @property
    def p_value(self) -> float:
        """The share of relabellings, the true one among them, that reach the `value`."""
        assert self.null is not None
        return float((1 + (self.null >= self.value - 1e-9).sum()) / (1 + len(self.null)))


class HeldOut:
    """The trials of one `participant` that one model decoded. `truth` maps a marker to its candidate."""

    def __init__(self, participant: str, candidates: int, truth: Mapping[str, str], trials: Iterable[Trial]) -> None:
        self.participant, self.counter = participant, AccuracyCounter(candidates, truth)
        self._groups: dict[int, list[tuple[int, int]]] = {}
        for trial in trials:
            self.counter.add(trial)
            if trial.marker in truth and trial.answer is not None:
                self._add_groups(trial)
        self._rates: dict[tuple[int, str], Estimate] = {}

    @cached_property
    def singles(self) -> Singles:
        return self.counter.log.singles()

    @property
    def testable(self) -> bool:
        """Unless some run showed two pictures, nothing tells a picture from its run."""
        truth, runs = self.singles.truth, self.singles.runs
        return bool(((truth[1:] != truth[:-1]) & (runs[1:] == runs[:-1])).any())

    def share(self, name: str, repetitions: int = 1) -> Estimate | None:
        """`top1`, `top5` or `top1_with_refused`. None if there is no such answer."""
        tally = self.counter.by_repetitions.get(repetitions)
        hits, count = (0, 0) if tally is None else (tally.top5 if name == "top5" else tally.top1, tally.answers)
        count += self.counter.refused * (name == "top1_with_refused")
        return Estimate(hits / count, count, count) if count else None

    def of_classes(self, name: str) -> Estimate | None:
        """`auc`, `balanced_accuracy` or `commonest_share`. None unless two pictures were shown."""
        if len(self.counter.shown) < 2:
            return None
        value, count = self._class_figures[name], self.counter.single.answers
        interval = self._class_figures.get(f"{name}_interval")
        return Estimate(value, count, count if interval is None else _worth(value, interval))

    def tested(self, name: str, repetitions: int = 1) -> Estimate | None:
        """`top1`, `balanced_accuracy` or `auc`, with its values under relabellings of the fixed answers."""
        if (repetitions, name) not in self._rates:
            if (plain := self.share(name, repetitions) if name == "top1" else self.of_classes(name)) is None:
                return None
            null = self._null(name, repetitions)
            self._rates[repetitions, name] = Estimate(plain.value, plain.answers, plain.worth, null)
        return self._rates[repetitions, name]

    def _add_groups(self, trial: Trial) -> None:
        """Each group that this trial completes is noted as the trial's row and the group's answer."""
        row, names = self.counter.single.answers - 1, self.counter.log.names
        answers = dict(trial.groups)
        if trial.accumulated is not None and (count := trial.accumulated.repetitions) > 1 and count.bit_count() == 1:
            answers[count] = trial.accumulated.top
        for size, top in answers.items():
            self._groups.setdefault(size, []).append((row, names.setdefault(top[0], len(names))))

    @cached_property
    def _class_figures(self) -> dict[str, Any]:
        """A study gives them for all of its folds or for none, whatever one fold's own counts."""
        return self.singles.balanced_figures()

    def _null(self, name: str, repetitions: int) -> np.ndarray:
        singles = self.singles
        rows, answers = np.array(self._groups[repetitions]).T if repetitions > 1 else (slice(None), singles.answer)
        labels, overlap = singles.truth[rows], permutation.overlap_of(singles.onsets_s[rows])
        stretches = np.cumsum(np.append(0, labels[1:] != labels[:-1]))
        orders = _orders(tuple(stretches.tolist()), tuple(singles.runs[rows].tolist()), overlap)
        if name == "top1":
            return (labels[orders] == answers).mean(axis=1)
        statistic = singles.statistic(name)
        return np.array([statistic(labels[order]) for order in orders])


@lru_cache(16)
def _orders(stretches: tuple[int, ...], runs: tuple[int, ...], overlap: float) -> np.ndarray:
    """They depend only on where the labels change, so all methods of a fold share them."""
    return np.array(list(permutation.orders(np.array(stretches), np.array(runs), overlap)), np.int32)


def _worth(share: float, interval: Interval) -> float:
    """The count for which this is Wilson's interval."""
    end = max(interval, key=lambda end: abs(end - share))
    return float(norm.ppf(0.975) ** 2 * end * (1 - end) / (end - share) ** 2)

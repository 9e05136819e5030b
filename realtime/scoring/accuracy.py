"""How often the records name the picture that was shown. The window, the summary, `evaluate` and the report ask here.

There is one definition of accuracy by repetitions. Each stimulus's ranked trials are cut into consecutive groups
of n, and each group gives one answer. No trial counts twice at one n, and at n = 1 every trial counts.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from realtime.decoding.records import TOP, Early, Group, Record, Revision
from realtime.epochs.outcomes import Status
from realtime.scoring.intervals import wilson
from realtime.scoring.metrics import are_unequal, bits_per_minute
from realtime.scoring.singles import SinglesLog
from realtime.scoring.summaries import Accuracy, Conditions, EarlyRate, Rate, Revised, share_fields

RECENT_TRIALS = 100


@dataclass(frozen=True)
class Tally:
    """Of so many `answers`, how many had the right picture first, and how many among the first five."""

    answers: int = 0
    top1: int = 0
    top5: int = 0

    def plus(self, top: tuple[str, ...], truth: str) -> "Tally":
        return Tally(self.answers + 1, self.top1 + (top[0] == truth), self.top5 + (truth in top))

    @property
    def shares(self) -> tuple[float, float]:
        return self.top1 / self.answers, self.top5 / self.answers

    def fields(self) -> dict[str, Any]:
        return {"answers": self.answers, **share_fields(*self.shares, self.answers)}


class AccuracyCounter:
    """Counts the records that one gallery ranked. `truth` maps a marker to its candidate."""

    def __init__(self, candidates: int, truth: Mapping[str, str]) -> None:
        self.candidates, self._truth = candidates, truth
        self.by_repetitions: dict[int, Tally] = {}
        self._answers, self._hits = (defaultdict[int, Counter[str]](Counter) for _ in range(2))
        self._latest: dict[str, Group] = {}
        self._latest_hits: deque[tuple[bool, bool]] = deque(maxlen=RECENT_TRIALS)
        self.log, self._early_log = SinglesLog(candidates), SinglesLog(candidates)
        self.early, self._after_ms, self.refused = Tally(), 0.0, 0

    @property
    def shown(self) -> Counter[str]:
        """The ranked trials of each candidate that has any."""
        return self._answers[1]

    @property
    def single(self) -> Tally:
        return self.by_repetitions.get(1, Tally())

    @property
    def recent(self) -> Tally:
        """Of the latest single trials. Over a session that learns, it traces the learning curve."""
        return Tally(len(self._latest_hits), *map(sum, zip(*self._latest_hits, strict=True)))

    def add(self, record: Record) -> None:
        if (truth := self._truth.get(record.marker)) is None:
            return
        if isinstance(record, Revision):
            self._latest[record.marker] = Group(record.repetitions, record.top)
            return
        if (answer := record.answer) is None:
            self.refused += record.status is not Status.CALIBRATION
            return
        self._latest_hits.append((answer.top[0] == truth, truth in answer.top))
        self.log.add(answer, truth, record.onset_s, record.recording)
        groups = [Group(1, answer.top), *record.groups]
        if (pooled := record.accumulated) is not None:
            self._latest[record.marker] = Group(pooled.repetitions, pooled.top)
            if pooled.repetitions > 1 and pooled.repetitions.bit_count() == 1:
                groups.append(self._latest[record.marker])
        for size, top in groups:
            self.by_repetitions[size] = self.by_repetitions.get(size, Tally()).plus(top, truth)
            self._answers[size][truth] += 1
            self._hits[size][truth] += top[0] == truth

    def add_early(self, early: Early) -> None:
        if (truth := self._truth.get(early.marker)) is not None:
            self.early, self._after_ms = self.early.plus(early.top, truth), early.after_ms
            self._early_log.add(early, truth, early.onset_s)

    def summary(self, conditions: Conditions, trial_s: float | None) -> Accuracy:
        """`trial_s` is the time from one picture to the next, if it is known. The test can take a second."""
        fields = self.log.singles().figures()
        if self.early.answers:
            figures = self._early_log.singles().figures()
            fields["early"] = EarlyRate(after_ms=self._after_ms, **self.early.fields(), **figures)
        if self._latest:
            fields["revised"] = self._revised()
        return self.counted(conditions, trial_s).model_copy(update=fields)

    def counted(self, conditions: Conditions, trial_s: float | None) -> Accuracy:
        """The figures that counts alone give."""
        count, trials = self.candidates, self.single.answers + self.refused
        return Accuracy(
            **conditions.to_dict(),
            repetitions=1,
            **self.single.fields(),
            **chance_fields(count),
            refused=self.refused,
            top1_with_refused=self.single.top1 / trials,
            top1_with_refused_interval=wilson(self.single.top1 / trials, trials),
            accumulated=tuple(self._rate(size, trial_s) for size in sorted(self.by_repetitions)),
        )

    def _rate(self, size: int, trial_s: float | None) -> Rate:
        """Wolpaw's rate assumes equal classes. So that naming the commonest earns no bits, unequal ones count alike."""
        tally, answers, hits, bits = self.by_repetitions[size], self._answers[size], self._hits[size], None
        if trial_s is not None and len(answers) > 1:
            share = tally.shares[0]
            if are_unequal(self.shown.values()):
                share = fmean(hits[name] / count for name, count in answers.items())
            bits = bits_per_minute(share, self.candidates, size * trial_s)
        return Rate(repetitions=size, **tally.fields(), bits_per_minute=bits)

    def _revised(self) -> Revised:
        tally = Tally()
        for marker, latest in self._latest.items():
            tally = tally.plus(latest.top, self._truth[marker])
        repetitions = float(np.median([latest.repetitions for latest in self._latest.values()]))
        return Revised(median_repetitions=repetitions, **tally.fields())


def chance_fields(candidates: int) -> dict[str, Any]:
    return {"chance_top1": 1 / candidates, "chance_top5": min(TOP / candidates, 1.0)}


def pictures_seen(seen: Iterable[bool]) -> str:
    return {frozenset({True}): "all", frozenset({False}): "none"}.get(frozenset(seen), "some")

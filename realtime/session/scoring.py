"""Accuracy. This is the one place where a result meets the picture that was shown."""

from array import array
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from realtime.calibration.metrics import area_under_curve, bits_per_selection, calibration_error
from realtime.decoding.records import TOP, Answer, Revision, Trial
from realtime.epochs.outcomes import Status, cause
from realtime.models.gallery import Gallery

_LONGEST_INTERVAL_S = 10.0


@dataclass(frozen=True)
class Tally:
    answers: int = 0
    top1: int = 0
    top5: int = 0

    def plus(self, top: tuple[str, ...], truth: str) -> "Tally":
        return Tally(self.answers + 1, self.top1 + (top[0] == truth), self.top5 + (truth in top))

    def fractions(self) -> dict[str, Any]:
        return {"answers": self.answers, "top1": self.top1 / self.answers, "top5": self.top5 / self.answers}


class Scoreboard:
    """Counts, latency and accuracy. Its memory grows by 21 bytes a trial."""

    def __init__(self, gallery: Gallery, truth: Mapping[str, str]) -> None:
        self._ids, self._truth = gallery.ids, truth
        self._seen = dict(zip(gallery.ids, gallery.seen, strict=True))
        self.simulated = False
        self.counts = Counter(dict.fromkeys(Status, 0))
        self.reasons: Counter[str] = Counter()
        self.single = Tally()
        self.by_repetitions: dict[int, Tally] = {}
        self.latest: dict[str, Answer] = {}
        self.latencies_ms = array("f")
        self._revised: dict[str, tuple[int, tuple[str, ...]]] = {}
        self._shown_seen: set[bool] = set()
        self._confidence, self._correct = array("f"), array("b")
        self._margins, self._first_shown = array("f"), array("f")
        self._previous_onset_s: float | None = None
        self._viewing_s, self._intervals = 0.0, 0

    def add(self, record: Trial | Revision) -> None:
        truth = self._truth.get(record.marker)
        if isinstance(record, Revision):
            if truth is not None:
                self._revised[record.marker] = (record.repetitions, record.top)
            return
        self._count(record)
        if truth is None or (answer := record.answer) is None:
            return
        self.single = self.single.plus(answer.top, truth)
        self._shown_seen.add(self._seen[truth])
        self._confidence.append(answer.confidence)
        self._correct.append(answer.top[0] == truth)
        if len(self._ids) == 2:
            self._margins.append((answer.scores[0] - answer.scores[1]) * (1 if answer.top[0] == self._ids[0] else -1))
            self._first_shown.append(truth == self._ids[0])
        if (pooled := record.accumulated) is not None:
            self.latest[record.marker] = pooled
            self._revised[record.marker] = (pooled.repetitions, pooled.top)
            if pooled.repetitions.bit_count() == 1:
                tally = self.by_repetitions.get(pooled.repetitions, Tally())
                self.by_repetitions[pooled.repetitions] = tally.plus(pooled.top, truth)

    @property
    def trial_s(self) -> float | None:
        """The mean time from one onset to the next, short pauses included."""
        return self._viewing_s / self._intervals if self._viewing_s else None

    @property
    def conditions(self) -> "Conditions":
        return Conditions("simulated" if self.simulated else "real", len(self._ids), pictures_seen(self._shown_seen))

    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = {
            "counts": {status.value: count for status, count in self.counts.items()},
            "reasons": dict(self.reasons),
        }
        if self.latencies_ms:
            median, tail = np.percentile(self.latencies_ms, [50, 99])
            summary["latency_ms"] = {"p50": round(float(median), 3), "p99": round(float(tail), 3)}
        if self.single.answers:
            summary["accuracy"] = self._accuracy()
        return summary

    def _count(self, trial: Trial) -> None:
        self.counts[trial.status] += 1
        if trial.reason is not None:
            self.reasons[cause(trial.reason)] += 1
        if trial.status is Status.DECODED and trial.latency_ms is not None:
            self.latencies_ms.append(trial.latency_ms)
        if self._previous_onset_s is not None and 0 < trial.onset_s - self._previous_onset_s < _LONGEST_INTERVAL_S:
            self._viewing_s += trial.onset_s - self._previous_onset_s
            self._intervals += 1
        self._previous_onset_s = trial.onset_s

    def _accuracy(self) -> dict[str, Any]:
        count = len(self._ids)
        accuracy = asdict(self.conditions) | {"repetitions": 1, **self.single.fractions()}
        accuracy |= {"chance_top1": 1 / count, "chance_top5": min(TOP / count, 1.0)}
        accuracy["calibration_error"] = calibration_error(np.array(self._confidence), np.array(self._correct))
        if count == 2:
            accuracy["auc"] = area_under_curve(np.array(self._margins), np.array(self._first_shown, bool))
        accuracy["accumulated"] = [
            {"repetitions": n, **tally.fractions(), "bits_per_minute": bit_rate(tally, n, count, self.trial_s)}
            for n, tally in sorted(self.by_repetitions.items())
        ]
        revised = Tally()
        for marker, (_, top) in self._revised.items():
            revised = revised.plus(top, self._truth[marker])
        if revised.answers:
            repetitions = float(np.median([repetitions for repetitions, _ in self._revised.values()]))
            accuracy["revised"] = {"median_repetitions": repetitions, **revised.fractions()}
        return accuracy


@dataclass(frozen=True)
class Conditions:
    """What every accuracy must be read with. `pictures_seen` in training is all, some or none."""

    eeg: str
    candidates: int
    pictures_seen: str

    def __str__(self) -> str:
        seen = {"all": "pictures seen", "some": "some pictures seen", "none": "pictures not seen"}[self.pictures_seen]
        return f"{self.eeg} EEG, {self.candidates} candidates, {seen} in training"


def pictures_seen(seen: Iterable[bool]) -> str:
    return {frozenset({True}): "all", frozenset({False}): "none"}.get(frozenset(seen), "some")


def bit_rate(tally: Tally, repetitions: int, candidates: int, trial_s: float | None) -> float | None:
    if trial_s is None:
        return None
    return bits_per_selection(tally.top1 / tally.answers, candidates) * 60 / (repetitions * trial_s)

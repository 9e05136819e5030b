"""A session's running figures: its counts, its latency, and its accuracy with the gallery in use."""

from array import array
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from realtime.decoding.records import Early, Record, Trial
from realtime.epochs.outcomes import Status, cause
from realtime.models.gallery import Gallery
from realtime.scoring.accuracy import AccuracyCounter, pictures_seen
from realtime.scoring.summaries import Accuracy, Conditions, Latency, Summary

LONGEST_INTERVAL_S = 10.0
# A running session gives AUC and balanced accuracy for few classes, anew when its trials have grown by this factor.
_MOST_RUNNING_CLASSES, _GROWTH = 10, 1.002


class Counts:
    """What needs no gallery: the trials by status, why some were refused, their latency and their pace."""

    def __init__(self) -> None:
        self.simulated = False
        self.counts = Counter(dict.fromkeys(Status, 0))
        self.reasons: Counter[str] = Counter()
        self.latencies_ms = array("f")
        self._previous_onset_s: float | None = None
        self._viewing_s, self._intervals = 0.0, 0

    def count(self, trial: Trial) -> None:
        """Count a trial without scoring it."""
        self.counts[trial.status] += 1
        if trial.reason is not None and trial.status is not Status.CALIBRATION:
            self.reasons[cause(trial.reason)] += 1
        if trial.status is Status.DECODED and trial.latency_ms is not None:
            self.latencies_ms.append(trial.latency_ms)
        if self._previous_onset_s is not None and 0 < trial.onset_s - self._previous_onset_s < LONGEST_INTERVAL_S:
            self._viewing_s += trial.onset_s - self._previous_onset_s
            self._intervals += 1
        self._previous_onset_s = trial.onset_s

    @property
    def trial_s(self) -> float | None:
        """The mean time from one onset to the next, short pauses included."""
        return self._viewing_s / self._intervals if self._viewing_s else None

    def summary(self) -> Summary:
        counts = {status.value: count for status, count in self.counts.items()}
        summary = Summary(counts=counts, reasons=dict(self.reasons), simulated=self.simulated)
        if not self.latencies_ms:
            return summary
        median, tail = np.percentile(self.latencies_ms, [50, 99]).tolist()
        return summary.model_copy(update={"latency_ms": Latency(p50=round(median, 3), p99=round(tail, 3))})


class Scoreboard(Counts):
    """It grows by some 200 bytes a trial."""

    def __init__(self, gallery: Gallery, truth: Mapping[str, str], *, learning: str | None = None) -> None:
        super().__init__()
        self._learning = learning
        self.use_gallery(gallery, truth)

    def use_gallery(self, gallery: Gallery, truth: Mapping[str, str]) -> None:
        """Accuracy starts afresh."""
        self._gallery, self.accuracy = gallery, AccuracyCounter(len(gallery.ids), truth)
        self._running: tuple[object, Accuracy | None] = (None, None)
        self._of_classes: tuple[int, dict[str, Any]] = (0, {})

    def add(self, record: Record) -> None:
        if isinstance(record, Trial):
            self.count(record)
        self.accuracy.add(record)

    def add_early(self, early: Early) -> None:
        self.accuracy.add_early(early)

    @property
    def conditions(self) -> Conditions:
        seen = pictures_seen(self._gallery.seen[self._gallery.columns[name]] for name in self.accuracy.shown)
        eeg = "simulated" if self.simulated else "real"
        return Conditions(eeg=eeg, candidates=self.accuracy.candidates, pictures_seen=self._learning or seen)

    def running(self, *, final: bool = False) -> Accuracy | None:
        """Quick enough for every frame of a window. It has no p-value, which would tempt one to stop when it is low."""
        counter, answers = self.accuracy, self.accuracy.single.answers
        if answers and (state := (answers, counter.refused, self.simulated, final)) != self._running[0]:
            if len(counter.shown) > _MOST_RUNNING_CLASSES:
                self._of_classes = (answers, {})
            elif final or answers >= _GROWTH * self._of_classes[0]:
                self._of_classes = (answers, counter.log.singles().class_figures())
            accuracy = counter.counted(self.conditions, self.trial_s)
            self._running = (state, accuracy.model_copy(update=self._of_classes[1]))
        return self._running[1]

    def summary(self) -> Summary:
        if not self.accuracy.single.answers:
            return super().summary()
        return super().summary().model_copy(update={"accuracy": self.accuracy.summary(self.conditions, self.trial_s)})

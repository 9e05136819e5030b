"""The trials of a session that only records: a thread cuts them as training will, and counts the usable ones."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping
from contextvars import copy_context
from dataclasses import dataclass, field

from realtime.decoding.inputs import Continue, Finished, Input, MarkBad, MarkGood, Note, Pause, Started
from realtime.decoding.intake import Intake
from realtime.decoding.outputs import Applied
from realtime.decoding.records import TOP, Trial
from realtime.eeg.markers import is_stimulus
from realtime.eeg.stream import Chunk
from realtime.epochs.outcomes import LATEST_TRIALS, Epoch, Refusal, Status, cause
from realtime.errors import listing
from realtime.learning.blank import UNSETTLED, spec_for
from realtime.live.backlog import Backlog
from realtime.messages import logger, muted
from realtime.scoring.wording import usable_in_words
from realtime.store.controls import plain_control
from realtime.store.folder import SessionFolder

log = logger(__name__)

_STRAYS_TO_WARN = 5
_LONG_IDLE_S = 20.0


@dataclass(frozen=True)
class TrialCounts:
    """`usable` is by candidate, or with no table by marker. `refused` is by cause. `ignored` markers start no trial.

    `idle_s` of EEG have come since the last trial.
    """

    usable: dict[str, int] = field(default_factory=dict)
    refused: dict[str, int] = field(default_factory=dict)
    ignored: dict[str, int] = field(default_factory=dict)
    idle_s: float = 0.0

    @property
    def trials(self) -> int:
        return sum(self.usable.values()) + sum(self.refused.values())

    def in_words(self) -> str:
        """The usable trials by class, the causes of refusal, and the markers that look like stimuli but start none."""
        sentences = [usable_in_words(self.usable)]
        if len(self.usable) > TOP:
            fewest, most = min(self.usable.values()), max(self.usable.values())
            sentences.append(f"Each of {len(self.usable)} stimuli has {fewest}{f' to {most}' * (most > fewest)}.")
        if self.trials and self.idle_s >= _LONG_IDLE_S:
            sentences.append(f"No trial has come for {self.idle_s:.0f} s.")
        others = {"Refused": self.refused, "Not in the table": _strays(self.ignored)}
        return " ".join(sentences + [f"{heading}: {_counted(counts)}." for heading, counts in others.items() if counts])


class TrialCounter:
    """It also writes the session's controls, since it knows the trial after which each came.

    `earlier` gives the inputs of the runs that are resumed. Other threads may read `counts`, `latest` and `intake`.
    `counts` is None if the trials cannot be counted.
    """

    def __init__(self, folder: SessionFolder, earlier: Callable[[], Iterable[Input]] | None) -> None:
        self._folder, self._labels = folder, folder.settings.labels or {}
        self.intake = Intake(UNSETTLED, self._labels.keys() or None)
        self._usable = Counter(dict.fromkeys(self._labels.values(), 0))
        self._refused: Counter[str] = Counter()
        self._latest: deque[Trial] = deque(maxlen=LATEST_TRIALS)
        self._number, self._failed, self._warned = 0, False, False
        self._idle_s = 0.0
        self.backlog = Backlog("The count of trials")
        self._thread = threading.Thread(target=copy_context().run, args=(self._run, earlier), name="counter")
        self._thread.start()

    @property
    def counts(self) -> TrialCounts | None:
        if self._failed:
            return None
        return TrialCounts(dict(self._usable), dict(self._refused), dict(self.intake.markers.ignored), self._idle_s)

    @property
    def latest(self) -> list[Trial]:
        """Of this run. A usable one has no `reason`."""
        return list(self._latest.copy())

    def join(self) -> None:
        """The thread ends after `Finished`."""
        self._thread.join()

    def _run(self, earlier: Callable[[], Iterable[Input]] | None) -> None:
        if earlier is not None:
            self._catch_up(earlier)
        item: Input | None = None
        while not isinstance(item, Finished):
            item, _ = self.backlog.take()
            if item is not None and not self._failed:
                self._attempt(item)
            if isinstance(item, Pause | Continue | MarkBad | MarkGood | Note):
                self._folder.append_control(plain_control(Applied(item, self._number)))

    def _catch_up(self, earlier: Callable[[], Iterable[Input]]) -> None:
        try:
            with muted():
                for item in earlier():
                    self._push(item)
                self._push(Finished())
        except Exception as error:  # whatever is wrong with the old files, the participant is waiting
            log.warning("%s The count of usable trials lacks earlier ones.", error)
        self._latest.clear()

    def _attempt(self, item: Input) -> None:
        try:
            self._push(item)
        except Exception as error:
            log.exception("The trials cannot be counted. Recording goes on. %s", error)
            self._failed = True

    def _push(self, item: Input) -> None:
        if isinstance(item, Started) and self.intake.spec is UNSETTLED:
            self.intake.spec = spec_for(item.stream, item.rig)
        if isinstance(item, Chunk) and self.intake.path is not None:
            self._idle_s += len(item.samples) / self.intake.path.stream.sfreq
        for outcome in self.intake.push(item):
            self._idle_s = 0.0
            self._count(outcome)
            self._warn_of_strays()

    def _count(self, outcome: Epoch | Refusal) -> None:
        self._number += 1
        start = (self._number, outcome.onset_s, outcome.marker)
        if isinstance(outcome, Refusal):
            self._refused[cause(outcome.reason)] += 1
            self._latest.append(Trial(*start, outcome.status, reason=outcome.reason))
        else:
            self._usable[self._labels.get(outcome.marker, outcome.marker)] += 1
            self._latest.append(Trial(*start, Status.DECODED, interpolated=outcome.interpolated))

    def _warn_of_strays(self) -> None:
        """Some markers fit the table, so no alarm stands. But a whole class may be missing from it."""
        if not self._warned and sum((strays := _strays(self.intake.markers.ignored)).values()) >= _STRAYS_TO_WARN:
            self._warned = True
            log.warning(
                "Some markers are not in the table, and start no trial: %s. The table has %s.",
                *(_counted(strays), listing(self._labels)),
            )


def _strays(ignored: Mapping[str, int]) -> dict[str, int]:
    """Responses and comments are in no table."""
    return {f"'{marker[:60]}'": count for marker, count in ignored.items() if is_stimulus(marker, None)}


def _counted(counts: Mapping[str, int]) -> str:
    return listing(f"{name} ({count}×)" for name, count in counts.items())

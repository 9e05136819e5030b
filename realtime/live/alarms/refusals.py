"""Whether trials are being refused for longer than a blink explains, and which electrodes cause that."""

import re
import statistics
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from realtime.decoding.intake import PAUSED, RUN_ENDED
from realtime.decoding.records import Trial
from realtime.eeg.channels import electrode_key
from realtime.epochs.outcomes import Status, cause
from realtime.errors import listing
from realtime.live.alarms.alarm import Alarm, Part


class _Stretch(NamedTuple):
    """The latest trials: at least so many, over at least so long. It is too much if that `share` of them is hit."""

    trials: int
    duration_s: float
    share: float


# One blink spoils the epochs that begin within some 1.5 s, which at a fast pace are many.
_RUN = _Stretch(6, 3.0, 0.8)
_SCATTERED = _Stretch(20, 12.0, 0.4)
# A rest between two trials counts for no more than this.
_LONGEST_GAP_S = 1.0
_STALE_S, _STALE_GAPS = 10.0, 3
_LISTED = re.compile(r", | and \d+ more|;.*")


class RefusalWatch:
    """`interpolated` has the keys of the electrodes that the latest trials have nearly all done without."""

    def __init__(self, after_trial: int) -> None:
        self.alarm: Alarm | None = None
        self.interpolated: set[str] = set()
        self._after = self._newest = after_trial
        self._newest_at_s = 0.0

    def start_again(self) -> None:
        """The trials so far say nothing about those to come."""
        self._after, self.alarm, self.interpolated = self._newest, None, set()

    def update(self, latest: Sequence[Trial], electrodes: Sequence[str], recorded_s: float) -> None:
        """`latest` are the last trials, oldest first, and `electrodes` the names that the stream has."""
        trials = [t for t in latest if t.number > self._after and t.reason not in (PAUSED, RUN_ENDED)]
        if not trials:
            return
        if trials[-1].number > self._newest:
            self._newest, self._newest_at_s = trials[-1].number, recorded_s
        elif recorded_s - self._newest_at_s > max(_STALE_S, _STALE_GAPS * _usual_gap_s(trials)):
            self.start_again()
            return
        run = _last(trials, _RUN)
        mended = Counter(electrode_key(name) for trial in run for name in trial.interpolated)
        self.interpolated = {key for key, n in mended.items() if n >= _RUN.share * len(run) or key in self.interpolated}
        if run and not _refused(run):
            if self.alarm is not None:
                self._after, self.alarm = run[0].number - 1, None
            return
        for stretch in (_RUN, _SCATTERED):
            if (some := _last(trials, stretch)) and len(_refused(some)) >= stretch.share * len(some):
                self.alarm = _alarm(some, electrodes)
                return
        if self.alarm is not None and run:
            self.alarm = _alarm(run, electrodes)


def _refused(trials: Sequence[Trial]) -> list[str]:
    """The reasons."""
    return [t.reason for t in trials if t.reason and t.status in (Status.REJECTED, Status.DROPPED)]


def _usual_gap_s(trials: Sequence[Trial]) -> float:
    """After a single trial, nothing says that the next is overdue."""
    return statistics.median([abs(b.onset_s - a.onset_s) for a, b in pairwise(trials)] or [float("inf")])


def _last(trials: Sequence[Trial], stretch: _Stretch) -> Sequence[Trial]:
    """None of them, if there are not enough yet. Very many are enough, whatever their times."""
    duration_s = 0.0
    for count, (later, earlier) in enumerate(pairwise(reversed(trials)), 2):
        duration_s += min(abs(later.onset_s - earlier.onset_s), _LONGEST_GAP_S)
        if count >= stretch.trials and (duration_s >= stretch.duration_s or count >= 6 * stretch.trials):
            return trials[-count:]
    return []


def _alarm(trials: Sequence[Trial], electrodes: Sequence[str]) -> Alarm:
    reasons = _refused(trials)
    usual = statistics.mode(map(cause, reasons))
    alike = [reason for reason in reasons if cause(reason) == usual]
    named = Counter(electrode_key(name) for reason in alike for name in _LISTED.split(reason.partition(": ")[2]))
    culprits = tuple(name for name in electrodes if 2 * named[electrode_key(name)] >= len(alike))
    start = f"{len(reasons)} of the last {len(trials)} trials were refused"
    # After a semicolon, a reason gives its own remedy.
    if (has_remedy := ";" in alike[-1]) or not culprits:
        advice = "" if has_remedy else " Check the signal, the amplifier's connection and the markers."
        return Alarm(Part.TRIALS, "Trials are refused", f"{start} ({alike[-1]}).{advice}")
    it = "it" if len(culprits) == 1 else "them"
    mend = "Unless the participant is blinking or moving, mend" if usual.startswith("amplitude") else "Mend"
    text = f"{start}, because of {listing(culprits)} ({usual}). {mend} the contact or mark {it} bad."
    return Alarm(Part.TRIALS, f"Trials are refused: {listing(culprits, most=4)}", text, culprits)

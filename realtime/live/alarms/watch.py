"""Keeps a live session's alarms up to date. It works beside the decoder, and only looks at that."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from realtime.decoding.inputs import Input, Started
from realtime.decoding.intake import Intake
from realtime.decoding.records import Trial
from realtime.diagnostics.quality import Quality
from realtime.eeg.channels import electrode_key
from realtime.eeg.triggers import trigger_columns
from realtime.errors import listing
from realtime.live.alarms.alarm import Alarm, Part
from realtime.live.alarms.electrodes import ElectrodeWatch
from realtime.live.alarms.markers import marker_alarm
from realtime.live.alarms.refusals import RefusalWatch
from realtime.live.marks import bad_from_the_start
from realtime.live.recent import RecentSignal
from realtime.messages import logger

log = logger(__name__)

_POLL_S = 0.05
_LONGEST_WAIT_S = 1.5
_OVER = {
    Part.ELECTRODES: "each electrode is good, or marked bad",
    Part.TRIALS: "trials are no longer being refused, or have stopped",
    Part.MARKERS: "stimulus markers are coming",
}


@dataclass(frozen=True)
class Sight:
    """What the watch is shown of a session. It has no `intake` while it catches up. `latest` are its last trials."""

    intake: Intake | None
    latest: list[Trial]
    marked: tuple[str, ...]
    recorded_s: float
    has_marker_stream: bool


class Watch:
    """One thread adds the inputs, and another looks. Any may read `alarms`, and the `quality` of the last seconds.

    Trials up to `after_trial` are of earlier runs.
    """

    def __init__(self, after_trial: int = 0) -> None:
        self.alarms: tuple[Alarm, ...] = ()
        self.quality: Quality | None = None
        self._signal: RecentSignal | None = None
        self._electrodes, self._refusals = ElectrodeWatch(), RefusalWatch(after_trial)
        self._started: Started | None = None
        self._bad_anyway: set[str] = set()
        self._has_triggers = False
        self._last_trial, self._marked = after_trial, tuple[str, ...]()
        self._told: dict[Part, set[str]] = {}

    def add(self, item: Input) -> None:
        if isinstance(item, Started):
            self._signal = RecentSignal(item)
        elif self._signal is not None:
            self._signal.add(item)

    def run(self, sight: Callable[[], Sight], stop: threading.Event) -> None:
        try:
            while not stop.wait(_POLL_S):
                self.look(sight())
        except Exception as error:  # the recording matters more than its alarms
            log.exception("The signal is no longer watched (%s). The session goes on.", error)
            text = "The signal is no longer watched, so no alarm will come. Keep an eye on the traces."
            self.alarms, self.quality = (Alarm(Part.ELECTRODES, "No alarms", text),), None

    def look(self, sight: Sight) -> None:
        if (signal := self._signal) is None:
            return
        if signal.started is not self._started:
            started = self._started = signal.started
            self._bad_anyway = bad_from_the_start(started)
            self._has_triggers = bool(trigger_columns(started.stream, started.rig.markers))
        ruled_out = self._bad_anyway | set(map(electrode_key, sight.marked))
        last_trial = sight.latest[-1].number if sight.latest else self._last_trial
        # Just after a trial, this work is least likely to delay the next one.
        if last_trial == self._last_trial and sight.marked == self._marked and signal.waiting_s < _LONGEST_WAIT_S:
            return
        self._last_trial = last_trial
        for quality in signal.qualities():
            self._electrodes.add(quality, ruled_out)
            self.quality = quality
        self._refusals.update(sight.latest, self.quality.names if self.quality else (), sight.recorded_s)
        if sight.marked != self._marked:
            self._marked = sight.marked
            self._refusals.start_again()
        alarms = [self._refusals.alarm, self._electrodes.alarm(ruled_out, self._refusals.interpolated)]
        if sight.intake is not None:
            has_source = sight.has_marker_stream or self._has_triggers
            alarms.append(marker_alarm(sight.intake.markers, sight.recorded_s, has_source=has_source))
        standing = tuple(filter(None, alarms))
        self._tell(standing)
        self.alarms = standing

    def notes(self) -> list[str]:
        """For the summary."""
        faulty = listing(f"{name} ({seconds} s)" for name, seconds in self._electrodes.seconds.most_common())
        return [f"Electrodes that were flat, railing or loose, and not marked bad: {faulty}."] if faulty else []

    def _tell(self, alarms: tuple[Alarm, ...]) -> None:
        """The log hears of an alarm when it comes, when it names another electrode, and when it is over."""
        for alarm in alarms:
            told, about = self._told.setdefault(alarm.part, set()), set(alarm.electrodes or [alarm.brief])
            if not about <= told:
                told |= about
                log.warning("ALARM: %s", alarm.text)
        for part in self._told.keys() - {alarm.part for alarm in alarms}:
            del self._told[part]
            log.info("An alarm is over: %s.", _OVER[part])

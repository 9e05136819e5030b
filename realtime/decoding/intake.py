"""The Pipeline's first half: it follows streams and pauses, and gives each stimulus marker an epoch or a refusal."""

import math
from collections import deque
from collections.abc import Iterator, Set
from dataclasses import replace

from realtime.decoding.inputs import (
    Begun,
    ClockOffset,
    Continue,
    Ended,
    Finished,
    Input,
    MarkBad,
    MarkGood,
    Orphan,
    Pause,
    Silence,
    Started,
    marked_after,
)
from realtime.eeg.markers import in_field
from realtime.eeg.offsets import ClockOffsets
from realtime.eeg.stream import Chunk, Marker, Segment, StreamDescription
from realtime.epochs.clocked_path import ClockedPath
from realtime.epochs.onsets import MarkerFilter
from realtime.epochs.outcomes import Epoch, Glance, Refusal, Status
from realtime.epochs.path import SignalPath
from realtime.epochs.spec import EpochSpec
from realtime.errors import UserError
from realtime.messages import logger

log = logger(__name__)

PAUSED = "paused"
RUN_ENDED = "the run ended"
_MOST_PAUSES = 100


class Intake:
    """`keys` are the markers that start a trial; with none, every stimulus marker does.

    `notes` say what was done to make the streams' electrodes those of the model. `marked` are the bad ones.
    """

    def __init__(
        self,
        spec: EpochSpec,
        keys: Set[str] | None,
        *,
        margins: bool = False,
        early_ms: float | None = None,
        ahead: bool = False,
    ) -> None:
        self.spec, self._margins, self._early_ms, self._ahead = spec, margins, early_ms, ahead
        self.markers = MarkerFilter(keys)
        self._clocked: ClockedPath | None = None
        self._field: str | None = None
        self.recording: str | None = None
        self.simulated = False
        self.notes: tuple[str, ...] = ()
        self.marked: tuple[str, ...] = ()
        self._offsets = ClockOffsets()
        self._pauses: deque[tuple[float, float]] = deque(maxlen=_MOST_PAUSES)
        self._newest_s, self._delay_s = -math.inf, 0.0

    @property
    def path(self) -> SignalPath | None:
        return None if self._clocked is None else self._clocked.path

    @property
    def paused(self) -> bool:
        return bool(self._pauses) and self._pauses[-1][1] == math.inf

    def set_delay(self, delay_s: float) -> None:
        """It holds from the next outcome on, and for later streams too."""
        self._delay_s = delay_s
        if self.path is not None:
            self.path.set_delay(delay_s)

    def push(self, item: Input) -> Iterator[Epoch | Refusal]:
        """Nothing happens until the outcomes are asked for. Inputs that are not about the signal give none."""
        match item:
            case Chunk() | Marker() | Segment():
                yield from self._take(item)
            case Orphan():
                yield from self._refuse(item.time_s, item.text, "no EEG stream")
            case ClockOffset():
                self._offsets.add(item.time_s, item.offset_s)
            case Silence() if self._clocked is not None:
                yield from self._placed(self._clocked.give_up(f"no EEG: none for {item.duration_s:g} s"))
            case Started():
                yield from self._end("the EEG stream ended")
                self._start(item)
            case Ended():
                yield from self._end(item.reason)
            case Begun() | Finished():
                yield from self._end(RUN_ENDED)
                self._pauses.clear()
                self.marked = marked_after((), item)
            case MarkBad() | MarkGood():
                self.marked = marked_after(self.marked, item)
                if self.path is not None:
                    self.path.montage.mark(self.marked)
            case Pause() if not self.paused:
                self._pauses.append((self._moment_s(item), math.inf))
            case Continue() if self.paused:
                self._pauses[-1] = (self._pauses[-1][0], self._moment_s(item))

    def _take(self, item: Chunk | Marker | Segment) -> Iterator[Epoch | Refusal]:
        if isinstance(item, Chunk):
            self._newest_s = item.stamps_s[-1]
        elif isinstance(item, Marker):
            item = replace(item, text=in_field(item.text, self._field))
        if self._clocked is not None:
            yield from self._placed(self._clocked.push(item))
        elif isinstance(item, Marker):
            yield from self._refuse(self._onset_s(item.time_s), item.text, "the EEG does not fit the model")

    def _start(self, item: Started) -> None:
        """Its clock may be another, so a pause that goes on covers the stream from its start."""
        self._offsets, self.recording, self._newest_s = ClockOffsets(), item.recording, -math.inf
        self._pauses = deque([(-math.inf, math.inf)] * self.paused, _MOST_PAUSES)
        self.simulated |= item.stream.simulated
        self._field = item.rig.marker_field

        def make_path(stream: StreamDescription) -> SignalPath:
            path = SignalPath(
                self.spec,
                stream,
                item.rig,
                self.markers,
                margins=self._margins,
                early_ms=self._early_ms,
                ahead=self._ahead,
            )
            path.set_delay(self._delay_s)
            path.montage.mark(self.marked)
            return path

        try:
            self._clocked = ClockedPath(make_path, item.stream, self.markers, live=item.recording is None)
            self.notes = tuple(dict.fromkeys([*self.notes, *self._clocked.path.montage.notes]))
        except UserError as error:
            log.error("%s It is recorded, but not decoded.", error)

    def _end(self, reason: str) -> Iterator[Epoch | Refusal]:
        try:
            if self._clocked is not None:
                yield from self._placed(self._clocked.close(reason))
        finally:
            self._clocked = None

    def _refuse(self, onset_s: float, text: str, reason: str) -> Iterator[Refusal]:
        if (marker := self.markers.stimulus(text)) is not None:
            yield Refusal(onset_s if math.isfinite(onset_s) else 0.0, marker, Status.DROPPED, reason)

    def _placed(self, outcomes: Iterator[Epoch | Refusal]) -> Iterator[Epoch | Refusal]:
        """On the records' clock, and refused if the onset lies in a pause."""
        for outcome in outcomes:
            onset_s = self._onset_s(outcome.onset_s)
            if not any(start_s < onset_s <= stop_s for start_s, stop_s in self._pauses):
                yield replace(outcome, onset_s=onset_s)
            elif not isinstance(outcome, Glance):
                yield Refusal(onset_s, outcome.marker, Status.DROPPED, PAUSED)

    def _moment_s(self, item: Pause | Continue) -> float:
        return self._onset_s(self._newest_s) if item.onset_s is None else item.onset_s

    def _onset_s(self, time_s: float) -> float:
        return float(time_s + self._offsets.at(time_s))

"""Which markers arrive before a session, and whether each would start a trial."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from realtime.eeg.marker_samples import MarkerSamples
from realtime.eeg.offsets import ClockOffsets
from realtime.eeg.rig import Rig
from realtime.eeg.stream import Marker, StreamDescription
from realtime.eeg.triggers import TriggerReader
from realtime.epochs.onsets import MarkerFilter
from realtime.errors import UserError
from realtime.lsl.discovery import Discovery
from realtime.lsl.inlet import UNREACHABLE
from realtime.lsl.marker_inlet import MarkerInlet

_MOST_KINDS = 2000
_MOST_PULLS = 100


@dataclass(frozen=True)
class Arrivals:
    """How often each marker came. `stimuli` are spelt as in the table, and start a trial; `others` do not.

    `stream` is the marker stream that a session would take, and `problem` says why none can be chosen.
    """

    stimuli: dict[str, int] = field(default_factory=dict)
    others: dict[str, int] = field(default_factory=dict)
    triggers: tuple[str, ...] = ()
    stream: str | None = None
    subscribed: bool = False
    problem: str | None = None


class MarkerTest:
    """It reads and sorts markers as a session does. One thread works it, and any may read `arrivals`.

    It subscribes to the marker stream only once `listening` is set, because many stimulus programs start as soon as
    their stream has a reader.
    """

    def __init__(self, rig: Rig, accepted: Collection[str] | None) -> None:
        self._rig, self._filter, self._stimuli = rig, MarkerFilter(accepted), Counter[str]()
        self._triggers: TriggerReader | None = None
        self._open: tuple[MarkerInlet, MarkerSamples] | None = None
        self.arrivals, self.listening = Arrivals(), False

    def use_eeg(self, stream: StreamDescription) -> None:
        self._triggers = TriggerReader(stream, self._rig.markers)
        self.arrivals = replace(self.arrivals, triggers=tuple(stream.channels[i].label for i in self._triggers.columns))

    def add_samples(self, samples: np.ndarray) -> None:
        """Of the EEG stream, for its trigger channels."""
        if self._triggers is not None:
            self._count([code for _, code in self._triggers.events(samples)])

    def look(self, discovery: Discovery) -> None:
        if self._open is not None or (self.arrivals.triggers and self._rig.markers):
            return
        found = problem = None
        try:
            if (found := discovery.markers(self._rig.markers)) is not None and self.listening:
                (inlet := MarkerInlet(found.info)).subscribe()
                self._open = inlet, MarkerSamples(inlet.stream, self._rig.marker_field)
        except UserError as error:
            problem = str(error)
        except UNREACHABLE:
            found = None
        name = None if found is None else found.stream.name
        self.arrivals = replace(self.arrivals, stream=name, subscribed=self._open is not None, problem=problem)

    def pull(self, clock: ClockOffsets) -> list[Marker]:
        """The stream's new markers, timed on the EEG's `clock`."""
        if self._open is None:
            return []
        (inlet, samples), markers = self._open, list[Marker]()
        for _ in range(_MOST_PULLS):
            if (pulled := inlet.pull(0.0)) is None:
                break
            inlet.measure_offset()
            markers += [Marker(inlet.offsets.translate(m.time_s, clock), m.text) for _, m in samples.events(*pulled)]
        self._count([marker.text for marker in markers])
        if inlet.lost:
            self._open, self.arrivals = None, replace(self.arrivals, stream=None, subscribed=False)
        return markers

    def close(self) -> None:
        self._open = None

    def _count(self, texts: list[str]) -> None:
        for marker in map(self._filter.stimulus, texts):
            if marker is not None and (marker in self._stimuli or len(self._stimuli) < _MOST_KINDS):
                self._stimuli[marker] += 1
        if texts:
            self.arrivals = replace(self.arrivals, stimuli=dict(self._stimuli), others=dict(self._filter.ignored))

"""The signal path that training, `decode` and `live` share."""

import numpy as np

from realtime.eeg.rig import Rig
from realtime.eeg.stream import Chunk, Marker, StreamDescription
from realtime.eeg.triggers import TriggerReader
from realtime.epochs.epocher import Epocher
from realtime.epochs.montage import Montage
from realtime.epochs.onsets import MarkerFilter
from realtime.epochs.outcomes import Cut, Epoch, Refusal
from realtime.epochs.preprocessing import Preprocessor
from realtime.epochs.spec import EpochSpec, Recipe
from realtime.errors import UserError


def require_streamable(spec: EpochSpec) -> None:
    if spec.recipe is Recipe.THINGS_MEG:
        raise UserError("This model takes THINGS-MEG's published epochs, not recordings. Use evaluate --dataset.")


def require_fit(spec: EpochSpec | None, stream: StreamDescription, rig: Rig) -> None:
    """Refuse a stream that cannot be recorded, or with a `spec` one that cannot be decoded."""
    stream.require_within_limits()
    rig.apply(stream)
    if spec is not None:
        SignalPath(spec, stream, rig, MarkerFilter(None))


class SignalPath:
    """One EEG stream's chunks and markers in; one epoch or refusal per stimulus marker out."""

    def __init__(self, spec: EpochSpec, stream: StreamDescription, rig: Rig, markers: MarkerFilter) -> None:
        require_streamable(spec)
        stream.require_within_limits()
        self._markers = markers
        self._triggers = TriggerReader(stream, rig.markers)
        self.montage = Montage(spec, rig.apply(stream), rig)
        self._columns = np.array(self.montage.columns, int)
        self._preprocess = Preprocessor(spec, self.montage, stream.sfreq)
        window = self._preprocess.filter
        self.epocher = Epocher(
            stream.sfreq, len(self._columns), window.first, window.stop, rig.display_offset_ms / 1000
        )

    def push(self, item: Chunk | Marker) -> list[Epoch | Refusal]:
        if isinstance(item, Marker):
            marker = self._markers.stimulus(item.text)
            return [] if marker is None else self._finish(self.epocher.add_marker(item.time_s, marker))
        events = [(row, self._markers.stimulus(code)) for row, code in self._triggers.events(item.samples)]
        triggers = [(row, marker) for row, marker in events if marker is not None]
        samples = item.samples.take(self._columns, axis=1)
        return self._finish(self.epocher.add_samples(samples, item.stamps_s, triggers))

    def give_up(self, before_s: float, reason: str) -> list[Epoch | Refusal]:
        return self._finish(self.epocher.give_up(before_s, reason))

    def close(self, reason: str) -> list[Epoch | Refusal]:
        """End the stream. Markers whose EEG is incomplete are dropped with `reason`."""
        return self._finish(self.epocher.close(reason))

    def _finish(self, outcomes: list[Cut | Refusal]) -> list[Epoch | Refusal]:
        return [self._preprocess(outcome) if isinstance(outcome, Cut) else outcome for outcome in outcomes]

"""Opens the EEG that a session decoded or recorded, without needing its model. The samples stay on disk."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from operator import attrgetter
from pathlib import Path

import numpy as np

from realtime.eeg.rig import Rig
from realtime.eeg.stream import Marker
from realtime.epochs.steps import LEAST_STEP_S
from realtime.errors import UserError
from realtime.recordings.data import read_data
from realtime.recordings.epoched import Epoched
from realtime.recordings.recording import Recording
from realtime.recordings.timeline import mended
from realtime.recordings.xdf import read_xdf
from realtime.store.journal import read_journal, recordings_with_eeg
from realtime.store.layout import RECORDING, is_session
from realtime.store.session import SavedSession


@dataclass(frozen=True)
class Stretch:
    """EEG from the file that the session knew by this `name`. A live session's own have none, as in its records."""

    name: str | None
    part: Recording | Epoched

    def onset_s(self, stamp_s: float) -> float:
        """A time of the EEG's clock, on the clock of the session's records."""
        if self.name is None and isinstance(self.part, Recording):
            return stamp_s + self.part.offsets.at(stamp_s)
        return stamp_s - self.part.start_s

    def around(self, onset_s: float, reach_s: float) -> Iterator[tuple[Recording, float]]:
        """The EEG within reach of an onset, and that onset on the EEG's clock. One that stepped back may have two."""
        part, sfreq = self.part, self.part.stream.sfreq
        if isinstance(part, Epoched):
            wanted_s = onset_s - part.rig.display_offset_ms / 1000
            for index in np.flatnonzero(np.abs(part.onsets_s - wanted_s) < 1 / sfreq).tolist():
                stamps_s = wanted_s + (np.arange(part.samples.shape[1]) - part.onset_row) / sfreq
                own = (Marker(wanted_s, part.markers[index]),)
                yield Recording(part.path, part.stream, part.samples[index], stamps_s, own, 0.0, part.rig), onset_s
            return
        for first, stop in pairwise(self._steps_back):
            stamps_s = part.stamps_s[first:stop]
            stamp_s = float(stamps_s[0])
            for _ in range(2):  # the clocks' offset is dated on the EEG's
                stamp_s += onset_s - self.onset_s(stamp_s)
            span_s = (stamp_s - reach_s, stamp_s + reach_s)
            if (rows := slice(*(first + stamps_s.searchsorted(span_s)).tolist())).stop - rows.start > 1:
                markers = self._markers[slice(*self._marker_times_s.searchsorted(span_s).tolist())]
                yield replace(part, samples=part.samples[rows], stamps_s=part.stamps_s[rows], markers=markers), stamp_s

    @cached_property
    def _steps_back(self) -> list[int]:
        assert isinstance(self.part, Recording)
        stamps_s = self.part.stamps_s
        return [0, *(np.flatnonzero(np.diff(stamps_s) < -LEAST_STEP_S) + 1).tolist(), len(stamps_s)]

    @cached_property
    def _markers(self) -> tuple[Marker, ...]:
        assert isinstance(self.part, Recording)
        return tuple(sorted((m for m in self.part.markers if np.isfinite(m.time_s)), key=attrgetter("time_s")))

    @cached_property
    def _marker_times_s(self) -> np.ndarray:
        return np.array([marker.time_s for marker in self._markers])


@dataclass(frozen=True)
class Lost:
    """A recording that cannot be read, and why."""

    name: str | None
    why: str


def open_stretches(saved: SavedSession, rig: Rig, accepted: Collection[str] | None) -> Iterator[Stretch | Lost]:
    """What is set in `rig` overrides the session's. `accepted` are the markers of its table."""
    names = saved.settings.recordings or dict.fromkeys(trial.recording for trial in saved.trials if trial.recording)
    if not names:
        yield from _own(saved.folder, rig)
    rig = rig.over(saved.settings.given_rig)
    for name in names:
        alone = replace(saved, settings=saved.settings.model_copy(update={"recordings": (name,)}))
        try:
            (path,) = alone.decoded_paths()
            if is_session(path):
                yield from open_stretches(SavedSession.read(path), rig, accepted)
            else:
                yield from (Stretch(name, part) for part in read_data(path, rig, accepted))
        except (UserError, OSError) as error:
            yield Lost(name, str(error))


def _own(folder: Path, rig: Rig) -> Iterator[Stretch | Lost]:
    """A live session's onsets are as the amplifier stamped them, so steps of its clock are left in."""
    files = recordings_with_eeg(folder)
    try:
        expected = list(read_journal(folder)) or [RECORDING]
    except UserError:  # the recordings can be read without their journal
        expected = [RECORDING]
    for name in expected:
        if not (folder / name).exists():
            yield Lost(None, f"The recording {folder / name} has gone.")
    for file in files:
        try:
            for recording in read_xdf(file, rig):
                yield Stretch(None, mended(replace(recording, rig=rig.over(recording.rig), steady=True)))
        except (UserError, OSError) as error:
            yield Lost(None, str(error))

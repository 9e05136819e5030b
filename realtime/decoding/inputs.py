"""All that a Pipeline can be told. Its records depend on these and on their order, and on nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass

from realtime.calibration.calibrator import Calibrator
from realtime.eeg.channels import electrode_key
from realtime.eeg.rig import Rig
from realtime.eeg.stream import Chunk, Marker, Segment, StreamDescription
from realtime.models.gallery import Gallery


@dataclass(frozen=True)
class Begun:
    """A session begins, or is resumed. It is done after `limit` more ranked trials.

    `bad` are the electrodes that an earlier run left marked.
    """

    limit: int | None = None
    bad: Sequence[str] = ()


@dataclass(frozen=True)
class Finished:
    """The session ends: whatever is still open is settled."""


@dataclass(frozen=True)
class Started:
    """An EEG stream begins, or begins again. The chunks and markers that follow are on its clock.

    `recording` names the file that it comes from, for the records.
    """

    stream: StreamDescription
    rig: Rig
    recording: str | None = None


@dataclass(frozen=True)
class Ended:
    """The EEG stream ends. Trials that lack part of their EEG are dropped, for this reason."""

    reason: str


@dataclass(frozen=True)
class Silence:
    """The EEG stream has sent nothing for this long, so the trials that wait for it are dropped."""

    duration_s: float


@dataclass(frozen=True)
class ClockOffset:
    """What to add to the EEG's clock, from `time_s` on, to get the time that records give as their onset."""

    time_s: float
    offset_s: float


@dataclass(frozen=True)
class Orphan:
    """A marker that came while there was no EEG stream. Its time needs no offset."""

    time_s: float
    text: str


@dataclass(frozen=True)
class Adaptive:
    """The markers that follow come from a schedule that stops showing a stimulus once it is settled."""


@dataclass(frozen=True)
class Pause:
    """Trials with an onset after `onset_s` are dropped. By default that is the time of the newest sample."""

    onset_s: float | None = None


@dataclass(frozen=True)
class Continue:
    """Ends a pause, as `Pause` begins it."""

    onset_s: float | None = None


@dataclass(frozen=True)
class Recalibrate:
    """The next trials form a new calibration window."""


@dataclass(frozen=True)
class Candidates:
    """A gallery, ready to rank against. As an input it replaces the one in use. No `path` means the model's own."""

    gallery: Gallery
    calibrator: Calibrator
    path: str | None = None
    sha256: str | None = None


@dataclass(frozen=True)
class MarkBad:
    """From the next trial on, this electrode's samples are not used. The others stand in for it."""

    electrode: str


@dataclass(frozen=True)
class MarkGood:
    """Takes back a `MarkBad`."""

    electrode: str


@dataclass(frozen=True)
class Note:
    """The operator's own words. They change no record."""

    text: str


def marked_after(marked: tuple[str, ...], item: object) -> tuple[str, ...]:
    """The electrodes that are marked bad once this input has come."""
    if isinstance(item, MarkBad | MarkGood):
        others = tuple(name for name in marked if electrode_key(name) != electrode_key(item.electrode))
        return (*others, item.electrode) if isinstance(item, MarkBad) else others
    return tuple(item.bad) if isinstance(item, Begun) else marked


Control = Pause | Continue | Recalibrate | Candidates | MarkBad | MarkGood | Note
Signal = Chunk | Marker | Segment
Input = Signal | Control | Begun | Finished | Started | Ended | Silence | ClockOffset | Orphan | Adaptive

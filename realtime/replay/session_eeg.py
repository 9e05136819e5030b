"""Finds any trial's EEG in a session's recordings by its onset, so that nothing has to be decoded again."""

from dataclasses import replace
from itertools import takewhile
from pathlib import Path, PureWindowsPath

import numpy as np

from realtime.decoding.records import Trial
from realtime.eeg.markers import Spellings
from realtime.eeg.rig import Rig
from realtime.epochs.clock import settle
from realtime.errors import UserError
from realtime.messages import muted
from realtime.recordings.events import recording_events
from realtime.recordings.recording import Recording
from realtime.replay.stretches import Lost, Stretch, open_stretches
from realtime.store.session import SavedSession

# A trigger's time comes from a line through jittered stamps, which the decoder fitted to other samples.
_SAME_ONSET_S = 0.05


class SessionEeg:
    """Opening a long recording takes seconds. `missing` says which cannot be read."""

    def __init__(self, saved: SavedSession) -> None:
        with muted():  # the session has said it all
            opened = list(open_stretches(saved, Rig(), saved.labels().keys() or None))
        self.stretches = [one for one in opened if isinstance(one, Stretch)]
        self._lost = [one for one in opened if isinstance(one, Lost)]
        self.missing = [lost.why for lost in self._lost]

    def around(self, trial: Trial, reach_s: float) -> Recording:
        """The EEG and its events within reach of the trial, with stamps that count from its onset."""
        opened: list[Stretch | Lost] = [*self.stretches, *self._lost]
        likeness = [_likeness(trial.recording, one.name) for one in opened]
        named = [one for one, like in zip(opened, likeness, strict=True) if like == max(likeness)]
        lost, unmarked = [one.why for one in named if isinstance(one, Lost)], None
        with muted():
            for stretch in (one for one in named if isinstance(one, Stretch)):
                for piece, stamp_s in stretch.around(trial.onset_s, reach_s):
                    piece = _counted_from(_settled(piece), stamp_s)
                    if (own_s := _own_event_s(piece, trial)) is not None:
                        return _counted_from(piece, own_s)
                    unmarked = unmarked or piece
        # Without its marker, EEG of that time may be another recording's.
        if lost or unmarked is None:
            raise UserError(lost[0] if lost else "The recording has no EEG at the time of this trial's marker.")
        return unmarked


def _likeness(typed: str | None, name: str | None) -> int:
    """How many parts two paths end in alike. A record has its file's path as it was typed."""
    if typed is None or name is None:
        return 0 if typed == name else -1
    wanted = PureWindowsPath(name).parts[::-1]
    spellings = (PureWindowsPath(path).parts[::-1] for path in (typed, Path(typed).resolve()))
    return max(len(list(takewhile(lambda p: p[0] == p[1], zip(parts, wanted, strict=False)))) for parts in spellings)


def _settled(piece: Recording) -> Recording:
    """Without the stamps' jitter, and with the trigger channel's events among the markers."""
    times_s = settle(piece.stamps_s, piece.stream.sfreq)[0]
    return replace(piece, stamps_s=times_s, markers=tuple(recording_events(piece, times_s, np.inf)))


def _counted_from(piece: Recording, time_s: float) -> Recording:
    markers = tuple(replace(marker, time_s=marker.time_s - time_s) for marker in piece.markers)
    return replace(piece, stamps_s=piece.stamps_s - time_s, markers=markers)


def _own_event_s(piece: Recording, trial: Trial) -> float | None:
    own, offset_s = Spellings([trial.marker]), piece.rig.display_offset_ms / 1000
    times_s = [marker.time_s + offset_s for marker in piece.markers if own.find(marker.text)]
    return min((time_s for time_s in times_s if abs(time_s) < _SAME_ONSET_S), key=abs, default=None)

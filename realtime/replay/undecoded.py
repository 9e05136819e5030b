"""Trials with no answer, for a session that has no records: it only recorded, or was killed before its first."""

from collections.abc import Iterable, Set
from itertools import chain

import numpy as np

from realtime.decoding.inputs import Finished
from realtime.decoding.intake import Intake
from realtime.decoding.records import Trial
from realtime.eeg.rig import Rig
from realtime.epochs.onsets import MarkerFilter
from realtime.epochs.outcomes import Refusal, Status
from realtime.learning.blank import spec_for
from realtime.messages import muted
from realtime.recordings.events import recording_events
from realtime.recordings.recording import Recording
from realtime.replay.live_folder import LiveFolder
from realtime.replay.stretches import Stretch
from realtime.store.session import SavedSession

NOT_DECODED = "not decoded"


@muted()
def marker_trials(stretches: Iterable[Stretch], keys: Set[str] | None) -> list[Trial]:
    """One for each stimulus marker. `keys` are those of the table."""
    markers, trials = MarkerFilter(keys), list[Trial]()
    for stretch in stretches:
        part = stretch.part
        for event in recording_events(part, part.stamps_s, np.inf) if isinstance(part, Recording) else ():
            if (marker := markers.stimulus(event.text)) is not None:
                onset_s = stretch.onset_s(event.time_s) + part.rig.display_offset_ms / 1000
                trials.append(Trial(len(trials) + 1, onset_s, marker, Status.DECODED, reason=NOT_DECODED))
    return trials


@muted()
def checked_trials(saved: SavedSession, keys: Set[str] | None) -> list[Trial]:
    """As the session counted them while it recorded, each refused one with its reason. It reads all of the EEG."""
    folder, trials = LiveFolder(saved, Rig(), None), list[Trial]()
    intake = Intake(spec_for(folder.recordings[0].stream, folder.recordings[0].rig), keys)
    for item in chain(folder.inputs(lambda: len(trials)), [Finished()]):
        for outcome in intake.push(item):
            start = (len(trials) + 1, outcome.onset_s, outcome.marker)
            if isinstance(outcome, Refusal):
                trials.append(Trial(*start, outcome.status, reason=outcome.reason))
            else:
                trials.append(Trial(*start, Status.DECODED, reason=NOT_DECODED, interpolated=outcome.interpolated))
    return trials

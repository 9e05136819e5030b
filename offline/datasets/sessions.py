"""Training on what a session recorded, with its pauses and its marks on electrodes."""

from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path

from realtime.decoding.inputs import Finished, Started
from realtime.decoding.intake import Intake
from realtime.eeg.rig import Rig
from realtime.epochs.outcomes import Epoch, Refusal
from realtime.epochs.path import require_fit
from realtime.epochs.spec import EpochSpec
from realtime.errors import UserError
from realtime.recordings.data import Data
from realtime.replay.live_folder import LiveFolder
from realtime.store.controls import Action
from realtime.store.journal import recordings_with_eeg
from realtime.store.layout import is_session, recording_files
from realtime.store.session import SavedSession


def recordings_in(data: list[Data], rig: Rig) -> Iterator[tuple[Data, Rig]]:
    """Each with its rig. A session's folder stands for its own recordings, or for those that `decode` read."""
    for one in data:
        if not (isinstance(one, Path) and is_session(one)):
            yield one, rig
        elif files := recordings_with_eeg(one):
            yield from ((file, rig) for file in files)
        elif paths := (saved := SavedSession.read(one)).decoded_paths():
            yield from recordings_in([*paths], rig.over(saved.settings.given_rig))
        else:
            raise UserError(f"The session {one} has no recording.")


def controlled_session(data: Data, rig: Rig) -> LiveFolder | None:
    """The session of this recording alone, if the file lies in the folder of one with a pause or a mark."""
    if not (isinstance(data, Path) and is_session(data.parent) and data in recording_files(data.parent)):
        return None
    saved = SavedSession.read(data.parent)
    controlled = any(control.action in (Action.PAUSE, Action.MARK_BAD) for control in saved.controls)
    return LiveFolder(saved, rig, None, [data]) if controlled else None


def session_outcomes(session: LiveFolder, spec: EpochSpec, keys: Collection[str]) -> list[list[Epoch | Refusal]]:
    """One list for each time that the EEG stream started. Pauses and marks hold as they did live."""
    for recording in session.recordings[:1]:
        require_fit(spec, recording.stream, recording.rig)
    intake, runs = Intake(spec, set(keys)), [list[Epoch | Refusal]()]
    for item in chain(session.inputs(lambda: 0), [Finished()]):
        runs[-1] += intake.push(item)
        if isinstance(item, Started):
            runs.append([])
    return [run for run in runs if run]

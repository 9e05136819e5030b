"""A live session's folder, as the inputs that its Pipeline had."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from realtime.decoding import inputs
from realtime.decoding.inputs import Candidates, Input
from realtime.decoding.intake import PAUSED
from realtime.eeg.rig import Rig
from realtime.errors import UserError
from realtime.recordings.recording import Recording
from realtime.recordings.xdf import read_xdf
from realtime.store.controls import Action
from realtime.store.journal import Entry, GalleryFile, NextStream, read_journal
from realtime.store.layout import recording_files
from realtime.store.moved import find_file, has_hash
from realtime.store.session import SavedSession
from realtime.store.setup import Setup

FindGallery = Callable[[GalleryFile], Candidates]

# Small enough that no chunk completes two trials.
_FINE_CHUNK_S = 0.01
_ROUNDING_S = 1e-3


def gallery_finder(setup: Setup) -> FindGallery:
    """The setup's own gallery serves wherever its file is now. Any other must be unchanged."""

    def find(file: GalleryFile) -> Candidates:
        if file.sha256 == setup.candidates.sha256:
            return setup.candidates
        if file.path is not None and not has_hash(Path(file.path), file.sha256):
            raise UserError(
                f"The gallery {file.path} has gone or changed since the session used it. "
                "Put it back as it was, there or beside the session's folder."
            )
        return setup.candidates_at(None if file.path is None else Path(file.path))

    return find


class LiveFolder:
    """What is set in `rig` overrides the rig that each recording was made with. `files` are by default all of them."""

    def __init__(
        self, saved: SavedSession, rig: Rig, galleries: FindGallery | None, files: list[Path] | None = None
    ) -> None:
        self._saved, self._journal = saved, read_journal(saved.folder)
        files = recording_files(saved.folder) if files is None else files
        if missing := sorted(self._journal.keys() - {file.name for file in recording_files(saved.folder)}):
            raise UserError(f"The session {saved.folder} has lost its recording {missing[0]}.")
        self._runs = {file.name: self._read(file, rig) for file in files}
        changes = {
            e.item for name in self._runs for e in self._journal.get(name, ()) if isinstance(e.item, GalleryFile)
        }
        changes |= {GalleryFile(c.stage.path, c.stage.sha256) for c in saved.controls[1:] if c.stage is not None}
        self._galleries = {} if galleries is None else {file: galleries(self._found(file)) for file in changes}

    @property
    def recordings(self) -> list[Recording]:
        return [recording for run in self._runs.values() for recording in run]

    def inputs(self, last_trial: Callable[[], int]) -> Iterator[Input]:
        before = last_trial()
        controls = deque(c for c in self._saved.controls[1:] if c.action in (Action.RECALIBRATE, Action.GALLERY))
        for name, recordings in self._runs.items():
            if name in self._journal:
                yield from self._journalled(self._journal[name], iter(recordings))
                continue
            # Format version 1 says only after which trial a control came.
            for item in self._unjournalled(recordings, first=name == next(iter(self._runs))):
                yield item
                while controls and controls[0].after_trial <= last_trial() - before:
                    stage = controls.popleft().stage
                    yield from self._gallery(GalleryFile(stage.path, stage.sha256)) if stage else [inputs.Recalibrate()]

    def _found(self, file: GalleryFile) -> GalleryFile:
        return file if file.path is None else replace(file, path=find_file(self._saved.folder, file.path, file.sha256))

    def _read(self, file: Path, rig: Rig) -> list[Recording]:
        if file.name in self._journal and not any(e.item == NextStream() for e in self._journal[file.name]):
            return []
        return [replace(recording, rig=rig.over(recording.rig)) for recording in read_xdf(file, rig)]

    def _journalled(self, entries: list[Entry], recordings: Iterator[Recording]) -> Iterator[Input]:
        recording, sent = None, 0
        for entry in entries:
            if recording is not None:
                yield from recording.chunks(sent, entry.after_samples)
            sent = entry.after_samples
            if isinstance(entry.item, NextStream):
                recording, sent = next(recordings, None), 0
                yield from [] if recording is None else [inputs.Started(recording.stream, recording.rig)]
            elif isinstance(entry.item, GalleryFile):
                yield from self._gallery(entry.item)
            else:
                yield entry.item
        # A session that was killed has samples after its last entry.
        if recording is not None:
            yield from recording.chunks(sent, len(recording.samples))

    def _unjournalled(self, recordings: list[Recording], *, first: bool) -> Iterator[Input]:
        yield inputs.Begun(self._saved.settings.options.limit if first else None)
        pauses: list[Input] = []
        for paused, run in groupby(self._saved.trials, key=lambda trial: trial.reason == PAUSED):
            if paused and (onsets_s := [trial.onset_s for trial in run]):
                pauses += [inputs.Pause(min(onsets_s) - _ROUNDING_S), inputs.Continue(max(onsets_s) + _ROUNDING_S)]
        for recording in recordings:
            yield from [inputs.Adaptive()] * recording.adaptive
            yield from (inputs.Started(recording.stream, recording.rig), *pauses)
            yield from (inputs.ClockOffset(*measurement) for measurement in recording.offsets.measurements())
            yield from recording.replay(_FINE_CHUNK_S)
        yield inputs.Finished()

    def _gallery(self, file: GalleryFile) -> list[Input]:
        return [self._galleries[file]] if self._galleries else []

"""A session folder as it lies on disk, with the recordings and galleries that belong to it."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from realtime.decoding.records import Early, Record, Trial, place
from realtime.eeg.rig import Rig
from realtime.epochs.outcomes import Status
from realtime.errors import UserError
from realtime.files import sha256
from realtime.models.gallery import Gallery
from realtime.models.model import SHIPPED, Model, load_model, model_path
from realtime.recordings.reading import read_recordings
from realtime.recordings.recording import Recording
from realtime.scoring.summaries import Summary
from realtime.stimuli.table import read_stimulus_table
from realtime.store.controls import Action, Control, Stage
from realtime.store.identity import find_recording
from realtime.store.journal import recordings_with_eeg
from realtime.store.layout import EARLY, INPUT_COPY, MODEL_COPY, SCORES, is_session
from realtime.store.saved import read_controls, read_lines, read_records, read_summary
from realtime.store.scores import Scores, read_scores
from realtime.store.settings import SessionSettings, labels_of, read_settings


@dataclass(frozen=True)
class SavedSession:
    """It has no `summary` if it was killed, or is still running."""

    folder: Path
    settings: SessionSettings
    records: list[Record]
    controls: list[Control]
    summary: Summary | None

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(folder, read_settings(folder), read_records(folder), read_controls(folder), read_summary(folder))

    @property
    def trials(self) -> list[Trial]:
        return [record for record in self.records if isinstance(record, Trial)]

    @property
    def last_trial(self) -> int:
        """It is more than the count of records if a full disk has lost some."""
        return max((trial.number for trial in self.trials), default=0)

    @property
    def short_window(self) -> int:
        """The count of trials that the calibration in force rests on, if the session ended before it had enough."""
        starts = [control.after_trial for control in self.controls if control.action is Action.RECALIBRATE]
        usable = (trial for trial in self.trials if trial.status in (Status.CALIBRATION, Status.DECODED))
        ranked = sum(trial.number > max(starts, default=0) for trial in usable)
        own = bool(starts) or self.settings.started_from is None
        return ranked if own and ranked < self.settings.options.calibration_trials else 0

    def stages(self) -> Iterator[tuple[Stage, list[Record]]]:
        """Each gallery, with the records that it ranked."""
        starts = [(control.after_trial, control.stage) for control in self.controls if control.stage is not None]
        for (after, stage), until in zip(starts, [*(start for start, _ in starts[1:]), math.inf], strict=False):
            yield stage, [record for record in self.records if after < place(record) <= until]

    @property
    def model_source(self) -> str:
        """Where its model is now. `demo` has meant another file in an earlier release."""
        source = self.settings.sources.get("model", "")
        if (self.folder / MODEL_COPY).is_file():
            return str(self.folder / MODEL_COPY)
        shipped = (name for name in SHIPPED if sha256(model_path(name)) == self.settings.hashes["model"])
        return next(shipped, source) if source in SHIPPED else source

    def scores(self) -> Scores:
        known: list[str] = []
        for stage, _ in () if (self.folder / SCORES).exists() else self.stages():
            gallery = self.gallery(stage)
            known += stage.truth.values() if gallery is None else gallery.ids
        return read_scores(self.folder, self.trials, known)

    def early(self) -> list[Early]:
        return list(read_lines(self.folder / EARLY, Early.from_dict)) if (self.folder / EARLY).exists() else []

    def labels(self) -> dict[str, str]:
        """Each marker's picture. For format version 1, as far as the stages or an unchanged table tell."""
        labels, table = self.settings.labels or {}, Path(self.settings.sources.get("stimuli", ""))
        if not labels and table.is_file() and sha256(table) == self.settings.hashes["stimuli"]:
            with contextlib.suppress(UserError):
                labels = labels_of(read_stimulus_table(table))
        return labels | {marker: name for stage, _ in self.stages() for marker, name in stage.truth.items()}

    def decoded_paths(self, unreadable: list[str] | None = None) -> list[Path]:
        """The files and folders that `decode` read. A live session has none.

        One that has gone or changed is an error, or with a list for the `unreadable` is left out and named there.
        """
        for problem in (one for one in self._decoded if isinstance(one, UserError)):
            if unreadable is None:
                raise problem
            unreadable.append(str(problem))
        return [one for one in self._decoded if isinstance(one, Path)]

    def recording_paths(self) -> list[Path]:
        """Its own, or else those that `decode` read, as far as they are still there."""
        return list(self._rigs([]))

    def recordings(self, unreadable: list[str]) -> Iterator[Recording]:
        """One at a time, since each may be large. Why a file cannot be read goes to `unreadable`."""
        accepted = self.labels().keys() or None
        for path, rig in self._rigs(unreadable).items():
            try:
                yield from read_recordings(path, rig, accepted)
            except UserError as error:
                unreadable.append(str(error))

    def _rigs(self, unreadable: list[str]) -> dict[Path, Rig]:
        """What the user said of each recording's rig. A live session's recordings each carry their own."""
        rigs, given = dict.fromkeys(recordings_with_eeg(self.folder), Rig()), self.settings.given_rig
        for path in self.decoded_paths(unreadable):
            nested = SavedSession.read(path)._rigs(unreadable) if is_session(path) else {path: Rig()}
            rigs |= {file: given.over(rig) for file, rig in nested.items()}
        return rigs

    @cached_property
    def _decoded(self) -> list[Path | UserError]:
        settings, found = self.settings, list[Path | UserError]()
        named = dict.fromkeys(trial.recording for trial in self.trials if trial.recording is not None)
        for name in settings.recordings or named:
            ranked = [trial for trial in self.trials if trial.recording == name and trial.answer is not None]
            # Copies that are kept in the folder move with it.
            if (own := self.folder / Path(name).name).name.startswith(INPUT_COPY) and own.exists():
                found.append(own)
                continue
            try:
                found.append(
                    find_recording(name, settings.recording_hashes.get(name), self.folder, ranked, settings.given_rig)
                )
            except UserError as error:
                found.append(error)
        return found

    def model(self) -> Model | None:
        """The one that it started with. None if it had none, or if its file has gone or changed."""
        source = self.model_source
        try:
            return load_model(source) if sha256(model_path(source)) == self.settings.hashes.get("model") else None
        except OSError:
            return None

    def gallery(self, stage: Stage) -> Gallery | None:
        """None if its file has gone or changed."""
        if stage.path is None:
            return None if (model := self.model()) is None else model.gallery
        try:
            path = Path(stage.path)
            return Gallery.from_bytes(path.read_bytes(), path) if sha256(path) == stage.sha256 else None
        except OSError:
            return None

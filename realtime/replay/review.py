"""A finished session, arranged so that any trial can be looked up at once. It only reads."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from enum import StrEnum
from operator import attrgetter
from pathlib import Path

from realtime.decoding.records import Answer, Early, Revision, Trial
from realtime.errors import UserError
from realtime.messages import muted
from realtime.models.gallery import Gallery
from realtime.models.model import model_path
from realtime.stimuli.table import StimulusTable, read_stimulus_table
from realtime.store.catalogue import Catalogue, files_in, is_refused, thumbnails_in
from realtime.store.controls import Action, Control, Stage
from realtime.store.moved import has_hash, with_files_found
from realtime.store.session import SavedSession

_NUMBER = attrgetter("number")
_ROLES = {"model": "model", "stimuli": "stimulus table"}


class Selection(StrEnum):
    ALL = "All"
    WRONG = "Wrong"
    REFUSED = "Refused"


class Review:
    """`missing` says what the session lacks, or has lost since. `moved` has the files that were found elsewhere.

    `revisions` and `early` are by trial number. `actions` are all that the operator did, notes included.
    The trials that a note came after are `noted`.
    """

    def __init__(self, folder: Path) -> None:
        written = SavedSession.read(folder)
        saved = self.saved = with_files_found(written)
        self.moved = {r: path for r, path in saved.settings.sources.items() if path != written.settings.sources[r]}
        self.missing: list[str] = []
        if saved.summary is None:
            self.missing.append("The session has no summary: it was killed, or is still running.")
        if "model" in saved.settings.sources:
            self._has("model", saved.model_source)
        self.trials = saved.trials
        self.revisions = {record.trial: record for record in saved.records if isinstance(record, Revision)}
        self.early = self._read_early()
        self.labels = saved.labels()
        starts = [control for control in saved.controls if control.stage is not None]
        self.actions = [control for control in saved.controls if not starts or control is not starts[0]]
        self.noted = {max(control.after_trial, 1) for control in self.actions if control.action is Action.NOTE}
        self._starts = [control.after_trial for control in starts]
        self._catalogues = self._read_catalogues([control.stage for control in starts if control.stage is not None])
        self._accumulating: defaultdict[str, list[Trial]] = defaultdict(list)
        for trial in self.trials:
            if trial.accumulated is not None:
                self._accumulating[trial.marker].append(trial)
        self._actions: defaultdict[int, list[Control]] = defaultdict(list)
        for control in self.actions:
            self._actions[max(control.after_trial, 1)].append(control)

    @property
    def last_gallery_from(self) -> int:
        """The first trial that the summary's accuracy is of."""
        return max(self._starts, default=0) + 1

    @property
    def is_recounted(self) -> bool:
        """Its accuracy comes from its records: it has no summary, or that of a release that gave no intervals."""
        summary = self.saved.summary
        return summary is None or (summary.accuracy is not None and summary.accuracy.top1_interval is None)

    @property
    def judged(self) -> bool:
        """Whether any of its answers can be called right or wrong."""
        return any(catalogue.truth for catalogue in self._catalogues)

    def catalogue(self, trial: Trial | None) -> Catalogue:
        """Of the gallery that ranked this trial, or with None of the first."""
        return self._catalogues[0 if trial is None else self._stage_of(trial)]

    def select(self, selection: Selection) -> list[Trial]:
        if selection is Selection.REFUSED:
            return list(filter(is_refused, self.trials))
        return list(filter(self._is_wrong, self.trials)) if selection is Selection.WRONG else self.trials

    def course(self, trial: Trial, most: int) -> list[Answer]:
        """Its stimulus's last accumulated answers up to this trial, with the same gallery."""
        return [earlier.accumulated for earlier in self._so_far(trial.marker, trial, most) if earlier.accumulated]

    def latest_of(self, markers: list[str], trial: Trial) -> list[Trial]:
        """Each stimulus's last accumulated answer, as it stood at this trial."""
        return [latest for marker in markers for latest in self._so_far(marker, trial, 1)]

    def actions_after(self, trial: Trial) -> list[Control]:
        """What was done before the first trial goes with that one."""
        return self._actions.get(trial.number, [])

    def _so_far(self, marker: str, trial: Trial, most: int) -> list[Trial]:
        same, since = self._accumulating.get(marker, []), self._starts[self._stage_of(trial)] if self._starts else 0
        first, stop = (bisect_right(same, number, key=_NUMBER) for number in (since, trial.number))
        return same[max(first, stop - most) : stop]

    def _stage_of(self, trial: Trial) -> int:
        return max(bisect_left(self._starts, trial.number) - 1, 0)

    def _is_wrong(self, trial: Trial) -> bool:
        return trial.answer is not None and self.catalogue(trial).is_right(trial.answer.top[0], trial.marker) is False

    def _read_early(self) -> dict[int, Early]:
        try:
            return {early.trial: early for early in self.saved.early()}
        except UserError as error:
            self.missing.append(f"The early answers are left out: {error}")
            return {}

    def _read_catalogues(self, stages: list[Stage]) -> list[Catalogue]:
        """One for each stage. A gallery that was used several times is read once."""
        files, known = files_in(self._read_table()), dict[str | None, Catalogue]()
        for stage in stages:
            if stage.sha256 not in known:
                thumbnails = thumbnails_in(self._read_gallery(stage))
                known[stage.sha256] = Catalogue(stage.candidates, stage.truth, self.labels, files, thumbnails)
        return [known[stage.sha256] for stage in stages] or [Catalogue(0, {}, self.labels, files, {})]

    def _read_gallery(self, stage: Stage) -> Gallery | None:
        if (gallery := self.saved.gallery(stage)) is None and stage.path is not None:
            self.missing.append(f"The gallery {stage.path} has gone or changed.")
        return gallery

    def _read_table(self) -> StimulusTable | None:
        if (source := self.saved.settings.sources.get("stimuli")) is None or not self._has("stimuli", source):
            return None
        try:
            with muted():  # the session has said it all
                return read_stimulus_table(Path(source))
        except (UserError, OSError) as error:
            self.missing.append(f"The stimulus table's pictures are left out: {error}")
            return None

    def _has(self, role: str, source: str) -> bool:
        """It notes a file that is no longer as the session used it."""
        if not (there := has_hash(model_path(source), self.saved.settings.hashes.get(role))):
            self.missing.append(f"The {_ROLES[role]} {source} has gone or changed.")
        return there

"""What a saved session's EEG shows when it is looked at again, with the labels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from realtime.decoding.records import Trial
from realtime.errors import UserError
from realtime.learning.blank import is_blank
from realtime.messages import muted
from realtime.models.gallery import Gallery
from realtime.models.model import Model
from realtime.replay.repeats import Repeats, find_repeats, namesake_notes
from realtime.reporting.epochs import Epochs, cut_epochs, keys_of, sources_of
from realtime.reporting.response import Likeness, likeness_to, response_p_value
from realtime.reporting.shifting import accuracy_by_shift
from realtime.reporting.signal import SignalSection, signal_section
from realtime.reporting.stages import Scored, scored_stages
from realtime.scoring.information import Information, Labelled, class_features, information_over_time
from realtime.scoring.pairwise import Curve
from realtime.scoring.permutation import runs_of
from realtime.scoring.summaries import Accuracy
from realtime.store.controls import Stage
from realtime.store.layout import recording_files
from realtime.store.session import SavedSession

_MOST_UNLABELLED = 16


@dataclass(frozen=True)
class Classes:
    """Trial `rows[i]` of the epochs showed `names[numbers[i]]`. A gallery gives each name's `embeddings`."""

    names: list[str]
    rows: np.ndarray
    numbers: np.ndarray
    embeddings: np.ndarray | None


class Analysis:
    """Each part is worked out when it is asked for. One that cannot be had is a sentence that says why."""

    def __init__(self, session: SavedSession) -> None:
        self.session, self.unreadable = session, list[str]()

    @cached_property
    def eeg(self) -> str:
        """Real, simulated or unverified. Reading `signals` takes the most memory, so it comes before all else."""
        summary = self.session.summary
        if any(signal.simulated for signal in self.signals) or (summary and summary.simulated):
            return "simulated"
        return "real" if summary or self.signals else "unverified"

    @cached_property
    def stages(self) -> list[Scored]:
        return scored_stages(self.session, self.eeg)

    @property
    def stage(self) -> Stage | None:
        """The last gallery that had trials. `trials` and `accuracy` are its own too."""
        return self.stages[-1].stage if self.stages else None

    @property
    def trials(self) -> list[Trial]:
        return self.stages[-1].trials if self.stages else []

    @property
    def accuracy(self) -> Accuracy | None:
        return self.stages[-1].accuracy if self.stages else None

    @cached_property
    def model(self) -> Model | None:
        """None too if the session learnt from nothing."""
        return None if (model := self.session.model()) is None or is_blank(model) else model

    @cached_property
    def gallery(self) -> Gallery | None:
        return None if self.stage is None else self.session.gallery(self.stage)

    @cached_property
    def delay_s(self) -> float:
        """The one that most ranked trials were cut at."""
        delays_ms = [trial.delay_ms or 0.0 for trial in self.session.trials if trial.answer is not None]
        return float(np.quantile(delays_ms or [0.0], 0.5, method="lower")) / 1000

    def window_s(self, epochs: Epochs) -> tuple[float, float]:
        """What the session's decoder read, counted from the marker."""
        return epochs.spec.window_s[0] + self.delay_s, epochs.spec.window_s[1] + self.delay_s

    @cached_property
    def signals(self) -> list[SignalSection]:
        return [signal_section(recording) for recording in self.session.recordings(self.unreadable)]

    @cached_property
    def epochs(self) -> Epochs | str:
        try:
            with muted():  # the session has said it all
                return cut_epochs(self.session, sources_of(self.session))
        except UserError as error:
            return str(error)

    @cached_property
    def training_notes(self) -> tuple[str, ...]:
        """Warnings that the model was trained on this EEG. A `decode` that gave a p-value has checked already."""
        session = self.session
        if self.model is None or self.stage is None or not self.stage.truth:
            return ()
        if (notes := namesake_notes(session.recording_paths(), self.model)) or self.model.sketches is None:
            return notes
        summary = session.summary
        checked = summary and summary.accuracy and summary.accuracy.p_value and not recording_files(session.folder)
        if summary is not None and (checked or summary.trained_on):
            return Repeats(trained_on=summary.trained_on).training_notes
        try:
            with muted():
                return find_repeats(sources_of(session), self.model, keys_of(session)).training_notes
        except UserError:
            return ()

    @cached_property
    def classes(self) -> Classes | str:
        """With no table, a few markers are taken for classes."""
        if isinstance(epochs := self.epochs, str):
            return epochs
        labels = self.session.labels()
        if not labels and len(set(epochs.markers)) > _MOST_UNLABELLED:
            return "No stimulus table says which picture each marker stood for."
        shown = np.array([labels.get(marker, f"marker {marker}") for marker in epochs.markers.tolist()])
        gallery = self.gallery if self.stage is not None and self.stage.truth else None
        known = np.isin(shown, gallery.ids if gallery else [])
        rows = np.flatnonzero(known) if len(set(shown[known])) > 1 else np.arange(len(shown))
        names, numbers = np.unique(shown[rows], return_inverse=True)
        if len(names) < 2:
            return "All trials showed the same picture."
        embeddings = (
            gallery.embeddings[[gallery.columns[name] for name in names]] if gallery and known[rows].all() else None
        )
        return Classes(names.tolist(), rows, numbers, embeddings)

    @cached_property
    def information(self) -> Information | str:
        if isinstance(classes := self.classes, str):
            return classes
        epochs, rows = self.epochs, classes.rows
        assert not isinstance(epochs, str)
        if classes.embeddings is None and len(rows) < 2 * len(classes.names):
            return "With no gallery, each picture has to be shown twice or more."
        data = Labelled(
            epochs.data_uv if len(rows) == len(epochs.data_uv) else epochs.data_uv[rows],
            epochs.times_s,
            classes.numbers,
            class_features(len(classes.names), classes.embeddings),
            runs_of(epochs.onsets_s, epochs.runs)[rows],
            epochs.onsets_s[rows],
        )
        found = information_over_time(data, self.window_s(epochs))
        return found or "The pictures were not mixed within the session, so none can be told from its time."

    @cached_property
    def response_p_value(self) -> float | None:
        return None if isinstance(self.epochs, str) else response_p_value(self.epochs)

    @cached_property
    def likeness(self) -> Likeness | str:
        if self.model is None:
            had_one = self.session.settings.model_id is not None and self.session.model() is None
            return "The model's file has moved or changed." if had_one else "The session started with no model."
        if self.model.reference is None:
            return "The model has format version 1, which does not hold its training response. Train it again for that."
        if self.model.manifest.spec.whitened:
            return "The model was trained on whitened files, so its response is not in microvolts."
        return self.epochs if isinstance(self.epochs, str) else likeness_to(self.model.reference, self.epochs)

    @cached_property
    def by_shift(self) -> Curve | None:
        """It takes some seconds."""
        model, epochs, classes = self.model, self.epochs, self.classes
        if model is None or isinstance(epochs, str) or isinstance(classes, str) or classes.embeddings is None:
            return None
        if model.manifest.spec != epochs.spec:
            return None
        return accuracy_by_shift(model, epochs, classes.rows, classes.numbers, classes.embeddings)

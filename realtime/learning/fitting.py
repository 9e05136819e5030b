"""One fit of the learner. It runs off the hot path, on what the session handed it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from realtime.blas import one_thread
from realtime.calibration.calibrator import Calibration
from realtime.decoding.inputs import Candidates
from realtime.decoding.outputs import Learnt
from realtime.decoding.records import TOP
from realtime.epochs.copies import remembered, sketch
from realtime.epochs.margins import Margins
from realtime.learning.blank import is_blank
from realtime.learning.export import History, learnt_model
from realtime.learning.knowledge import Experts, Knowledge, Lesson
from realtime.learning.labels import PictureDigests
from realtime.learning.weighing import Entry, Weights, at_latest_scale, first_weights, weigh
from realtime.models.early import added
from realtime.models.model import Model, Validation
from realtime.person.fit import Fitter, PersonFit, Stored
from realtime.stimuli.table import StimulusTable

_BATCH = 128


@dataclass(frozen=True)
class Recut:
    """Stored trials with their pictures' embeddings, to be cut again under a new fit of the person."""

    fitter: Fitter
    fit: PersonFit
    trials: list[tuple[Stored, np.ndarray]]

    def lessons(self, first: int) -> list[Lesson]:
        batch = self.trials[first : first + _BATCH]
        epochs = self.fitter.inputs([stored for stored, _ in batch], self.fit)
        return [Lesson(stored.onset_s, epoch, shown) for (stored, shown), epoch in zip(batch, epochs, strict=True)]


@dataclass(frozen=True)
class Job:
    """`lessons` add to what is known, whereas a `recut` replaces it. `ranks` are those of the latest shown pictures.

    `uncorrected` are the lessons' epochs as the signal path gave them, with margins if the model has a reference.
    `p_value` is that of the answers so far, unless the session began with a model that had beaten chance.
    """

    lessons: list[Lesson]
    uncorrected: list[np.ndarray]
    recut: Recut | None
    candidates: Candidates
    calibration: Calibration
    record: Sequence[Entry]
    early_record: Sequence[Entry]
    ranks: Sequence[int]
    p_value: float | None
    markers: dict[str, str]
    save: bool


@dataclass(frozen=True)
class Fit:
    experts: Experts
    weights: Weights
    early_weights: np.ndarray
    learnt: Learnt | None


class Fits:
    """It keeps the sums from one job to the next, so only one job may run at a time."""

    def __init__(self, model: Model, table: StimulusTable) -> None:
        self._model, self._digests = model, PictureDigests(table)
        self._knowledge: Knowledge | None = None
        self._sketches = model.sketches

    @one_thread()
    def run(self, job: Job) -> Fit:
        self._remember(job.uncorrected)
        knowledge = self._knowledge = self._updated(job)
        experts = knowledge.solve()
        prior = first_weights(with_model=not is_blank(self._model))
        weights = weigh(at_latest_scale(job.record), prior)
        early = weigh(at_latest_scale(job.early_record), Weights(prior.sources[:2])).sources
        if not job.save:
            return Fit(experts, weights, early, None)
        history = History(knowledge.count, job.markers, self._digests.of(list(job.markers)), _validation(job))
        model = learnt_model(
            self._model, job.candidates, job.calibration, experts, weights, knowledge.reference(), history
        )
        if self._model.early is not None and experts.early is not None:
            model = replace(model, early=added([self._model.early, experts.early], early.tolist()))
        return Fit(experts, weights, early, Learnt(replace(model, sketches=self._sketches).to_bytes()))

    def _remember(self, uncorrected: list[np.ndarray]) -> None:
        """At no delay, so that the trials are known again however a later session is aligned."""
        if uncorrected:
            epochs, margins = np.array(uncorrected), Margins(self._model.manifest.spec)
            epochs = epochs if self._model.reference is None else margins.cut(epochs, 0.0)
            self._sketches = remembered(self._sketches, sketch(epochs))

    def _updated(self, job: Job) -> Knowledge:
        spec, recut, early_ms = self._model.manifest.spec, job.recut, self._model.early_ms
        if recut is None:
            knowledge = self._knowledge or Knowledge(spec, job.lessons, early_ms)
            knowledge.include(job.candidates.gallery)
            knowledge.add(job.lessons)
            return knowledge
        knowledge = Knowledge(spec, recut.lessons(0), early_ms)
        knowledge.include(job.candidates.gallery)
        for first in range(0, len(recut.trials), _BATCH):
            knowledge.add(recut.lessons(first))
        return knowledge


def _validation(job: Job) -> Validation:
    ranks, count = np.array(job.ranks), max(len(job.ranks), 1)
    return Validation(
        split="the latest trials, each scored before it was learnt from",
        trials=len(ranks),
        candidates=len(job.candidates.gallery.ids),
        pictures_seen=True,
        top1=float((ranks < 1).sum() / count),
        top5=float((ranks < TOP).sum() / count),
        p_value=job.p_value,
    )

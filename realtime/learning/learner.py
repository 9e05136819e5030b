"""Learns during a session: each trial is scored first, and learnt from after."""

from collections import deque
from concurrent.futures import Executor, Future
from dataclasses import fields, replace
from functools import partial

import numpy as np

from realtime.calibration.calibrator import Calibration
from realtime.calibration.schedule import REFIT_DELAY
from realtime.decoding.inputs import Candidates
from realtime.decoding.jobs import start
from realtime.decoding.options import DecodingOptions
from realtime.decoding.outputs import Learnt, Result
from realtime.epochs.outcomes import Status
from realtime.learning.blank import is_blank
from realtime.learning.early import EarlyExperts
from realtime.learning.export import model_odds
from realtime.learning.fitting import Fit, Fits, Job, Recut
from realtime.learning.knowledge import Experts, Lesson
from realtime.learning.labelled_delay import SMALLEST_CHANGE_MS, LabelledFitter
from realtime.learning.labels import truth_in
from realtime.learning.pooling import Pool
from realtime.learning.track_record import TrackRecord
from realtime.learning.weighing import RECORD_TRIALS, Entry, entry, first_weights
from realtime.messages import logger
from realtime.models.model import Model
from realtime.person.fit import PersonFit
from realtime.person.follower import FIT_TRIALS, Follower
from realtime.stimuli.table import StimulusTable

log = logger(__name__)

NOTHING_LEARNT = "nothing is learnt yet"
# Each early trial changes the model more than a late one, so early fits come more often.
_EARLY_TRIALS, _EARLY_FIT_EVERY, _FIT_EVERY = 300, 25, 50
# Packing a model takes time in proportion to its size, so a large one is saved less often.
_SAVED_BYTES_PER_TRIAL = 100_000
# Scores from a delay this far off say little about the scores to come.
_LARGE_CHANGE_MS = 15.0


class SessionLearner:
    """Fits start and take effect at fixed counts of ranked trials, so the time they take changes no score."""

    def __init__(
        self,
        model: Model,
        candidates: Candidates,
        table: StimulusTable,
        options: DecodingOptions,
        person: Follower,
        executor: Executor,
    ) -> None:
        self._table, self._options, self._person, self._executor = table, options, person, executor
        self._with_model, self._fits = not is_blank(model), Fits(model, table)
        if (fitter := person.fitter) is not None:
            own = LabelledFitter(**{field.name: getattr(fitter, field.name) for field in fields(fitter)})
            person.fitter = own if self._with_model else replace(own, align=False, scaled=False)
        self._validated = self._with_model and not model.manifest.provenance.at_chance
        self._track = TrackRecord()
        self._experts: Experts | None = None
        self._weights = first_weights(with_model=self._with_model)
        self._early_weights = self._weights.sources[:2]
        self._lessons: list[Lesson] = []
        self._epochs: dict[int, np.ndarray] = {}
        self._shown: deque[tuple[int, np.ndarray]] = deque(maxlen=person.kept.maxlen)
        self._markers: dict[str, None] = {}
        self._coming: Future[Fit] | None = None
        self._calibration: Calibration | None = None
        # The gains are held from one calibration to the next, since a refit's small changes would blur the sums.
        self._frame: PersonFit | None = None
        self._delay_ms: float | None = None
        self._count = self._ends_at = self._saves_at = 0
        self._starts_at = options.calibration_trials
        self.use(candidates)

    @property
    def ready(self) -> bool:
        return self._with_model or self._experts is not None

    @property
    def rescore(self) -> EarlyExperts:
        return EarlyExperts(self._frame or self._person.latest, self._credit * self._early_weights, self._early)

    @property
    def _credit(self) -> float:
        return 1.0 if self._validated else self._track.credit

    def use(self, candidates: Candidates) -> None:
        """What was learnt carries over, and so do the weights. The repetitions and the record start afresh."""
        self._candidates, gallery = candidates, candidates.gallery
        self._truth, self._pool = truth_in(self._table, gallery), Pool(gallery.ids, self._options.threshold)
        self._record: deque[Entry] = deque(maxlen=RECORD_TRIALS)
        self._early_record: deque[Entry] = deque(maxlen=RECORD_TRIALS)
        self._ranks: deque[int] = deque(maxlen=RECORD_TRIALS)
        self._calibration = None
        self._track.use(len(gallery.ids))
        self._embed_candidates()

    def recalibrate(self) -> None:
        """What was learnt stays, and the new window's gains bring the EEG back to the scale that it was learnt on."""
        self._frame, fitter = None, self._person.fitter
        if not self._with_model and self._experts is not None and isinstance(fitter, LabelledFitter):
            reference = replace(fitter.reference, scale_uv=self._experts.views.scale_uv)
            self._person.fitter = replace(fitter, reference=reference, scaled=True)

    def answer(self, result: Result, calibration: Calibration, early: np.ndarray | None) -> Result:
        assert result.epoch is not None
        frame = self._frame = self._frame or self._person.latest
        epoch = frame.inputs(result.epoch * frame.channels.gains[:, None])
        self._calibration, self._count = calibration, self._count + 1
        if not self._with_model and self._experts is None:
            trial = replace(result.trial, answer=None, accumulated=None, groups=())
            trial = replace(trial, status=Status.CALIBRATION, reason=NOTHING_LEARNT)
            self._note(result, epoch)
            return Result(trial)
        sources, embedding = self._score(result, epoch, calibration)
        scores = self._credit * self._weights.sources @ sources
        scores = (scores - scores.mean()).astype(np.float32)
        trial, pooled, repetitions = self._pool.answer(result.trial, scores, self._weights.persistence)
        early = None if early is None else self.rescore.sources(result.epoch, early)
        if (shown := self._note(result, epoch)) is not None:
            if early is not None:
                self._early_record.append(entry(early, shown, scores, 1))
            self._record.append(entry(sources, shown, pooled, repetitions))
            self._track.add(scores, shown)
            self._ranks.append(int((scores >= scores[shown]).sum()) - 1)
        return Result(trial, embedding, result.epoch, scores)

    def advance(self) -> list[Learnt]:
        """With no model, the next trial needs the first fit, so that one is waited for."""
        if self._coming is None and self._count >= self._starts_at:
            self._start_fit(save=self._count >= self._saves_at)
        return self._take_fit() if self._count >= self._ends_at or not self.ready else []

    def finish(self) -> list[Learnt]:
        if not self.ready and self._count:
            log.warning(
                "No trial was answered: learning from nothing takes %d usable trials first, and there were %d. "
                "Record for longer, or give fewer --calibration-trials.",
                *(self._options.calibration_trials, self._count),
            )
        learnt = self._take_fit()
        self._start_fit(save=True)
        return self._take_fit() or learnt

    def _score(self, result: Result, epoch: np.ndarray, calibration: Calibration) -> tuple[np.ndarray, np.ndarray]:
        """Each source's log-likelihoods of the candidates, and the trial's embedding."""
        assert result.embedding is not None and result.scores is not None
        sources, embedding = np.zeros((len(self._weights.sources), len(result.scores))), result.embedding
        if self._with_model:
            query = self._candidates.calibrator.prepare(embedding[None])
            sources[0] = model_odds(calibration, query, result.scores[None])[0]
        if self._experts is not None:
            encoded = self._experts.encode(epoch)
            for row, (own, (responses, bias)) in enumerate(zip(encoded, self._expected, strict=True), 1):
                sources[row] = responses @ own + bias
            if not self._with_model:
                embedding = (self._experts.models[0].feature_map @ encoded[0]).astype(np.float32)
        return sources, embedding

    def _note(self, result: Result, epoch: np.ndarray) -> int | None:
        """Look up the label of a trial that has been scored. A picture outside the gallery teaches nothing."""
        assert result.epoch is not None
        trial, gallery = result.trial, self._candidates.gallery
        if trial.marker not in self._truth:
            return None
        features = gallery.embeddings[column := gallery.columns[self._truth[trial.marker]]]
        self._lessons.append(Lesson(trial.onset_s, epoch, features))
        self._epochs[trial.number] = result.epoch
        self._shown.append((trial.number, features))
        self._markers[trial.marker] = None
        if self._delay_ms is None:
            self._delay_ms = self._person.delay_ms
        return column

    def _start_fit(self, *, save: bool) -> None:
        if self._calibration is None or not (self._lessons or self._experts):
            return
        self._starts_at = self._count + (_EARLY_FIT_EVERY if self._count < _EARLY_TRIALS else _FIT_EVERY)
        self._ends_at = self._count + REFIT_DELAY
        if self._with_model and isinstance(self._person.fitter, LabelledFitter):
            self._person.fitter = replace(self._person.fitter, shown=dict(list(self._shown)[-FIT_TRIALS:]))
        lessons, recut, self._lessons = self._lessons, self._recut(), []
        markers = {marker: self._truth[marker] for marker in self._markers if marker in self._truth}
        record, early, ranks = list(self._record), list(self._early_record), list(self._ranks)
        job = Job(
            lessons,
            self._take_uncorrected(),
            recut,
            self._candidates,
            self._calibration,
            record,
            early,
            ranks,
            None if self._validated else self._track.p_value,
            markers,
            save,
        )
        self._coming = start(self._executor, partial(self._fits.run, job))

    def _take_uncorrected(self) -> list[np.ndarray]:
        """With no fitter, nothing has been corrected."""
        epochs, self._epochs = self._epochs, {}
        if self._person.fitter is None:
            return list(epochs.values())
        return [kept.stored().wide for kept in self._person.kept if kept.number in epochs]

    def _recut(self) -> Recut | None:
        """If the delay has changed, the sums no longer match the epochs. They are made again from the stored trials."""
        person, shown = self._person, dict(self._shown)
        change_ms = 0.0 if self._delay_ms is None else abs(person.delay_ms - self._delay_ms)
        if person.fitter is None or change_ms <= SMALLEST_CHANGE_MS:
            return None
        if not (trials := [(kept.stored(), shown[kept.number]) for kept in person.kept if kept.number in shown]):
            return None
        self._delay_ms, self._frame = person.delay_ms, person.latest
        if change_ms > _LARGE_CHANGE_MS:
            self._record.clear()
            self._early_record.clear()
        return Recut(person.fitter, person.latest, trials)

    def _take_fit(self) -> list[Learnt]:
        job, self._coming = self._coming, None
        if job is None:
            return []
        if (error := job.exception()) is not None:
            log.error("Learning failed, so the last fit stays: %s", error, exc_info=error)
            return []
        fit = job.result()
        self._experts, self._weights, self._early_weights = fit.experts, fit.weights, fit.early_weights
        self._embed_candidates()
        if fit.learnt is None:
            return []
        self._saves_at = self._count + len(fit.learnt.content) // _SAVED_BYTES_PER_TRIAL - REFIT_DELAY
        return [fit.learnt]

    def _embed_candidates(self) -> None:
        features, models = self._candidates.gallery.embeddings, self._experts.models if self._experts else ()
        self._expected = [(model.embed(features), model.bias(features)) for model in models]
        head = self._experts.early if self._experts else None
        self._early = None if head is None else (head, head.responses(features))

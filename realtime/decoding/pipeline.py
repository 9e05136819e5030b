"""The one loop from samples and markers to records, which `live`, `decode`, `evaluate` and the API all run."""

import math
from collections.abc import Iterable, Iterator, Set
from concurrent.futures import Executor
from copy import copy
from dataclasses import replace

from realtime.blas import one_thread
from realtime.calibration.settings import Method
from realtime.decoding.decoder import Decided, Decoder
from realtime.decoding.early import EarlyAnswers
from realtime.decoding.inputs import Adaptive, Begun, Candidates, Control, Finished, Input, Recalibrate, Started
from realtime.decoding.intake import PAUSED, RUN_ENDED, Intake
from realtime.decoding.jobs import InlineExecutor
from realtime.decoding.learner import MakeLearner
from realtime.decoding.options import Align, DecodingOptions
from realtime.decoding.outputs import Applied, Embedded, Fitted, Output, Renewed, Result, SavedFit
from realtime.decoding.records import Revision, Trial
from realtime.decoding.refiner import Refiner
from realtime.epochs.outcomes import Status, cause
from realtime.messages import logger
from realtime.models.encoder import Encoder
from realtime.models.model import Model
from realtime.person.fit import Fitter
from realtime.person.follower import Follower

log = logger(__name__)


class Pipeline:
    """Call it from one thread at a time. It never sees which picture a marker stands for.

    `keys` are the markers of a stimulus table: trials with the same one count as repetitions. Refits and
    refinement run on `executor`, or with none at once. How long they take changes no record, only when a
    revision comes out.
    """

    def __init__(
        self,
        model: Model,
        encoder: Encoder,
        candidates: Candidates,
        options: DecodingOptions,
        keys: Set[str] | None,
        executor: Executor | None = None,
        make_learner: MakeLearner | None = None,
    ) -> None:
        self._executor, self._pooled = executor or InlineExecutor(), keys is not None
        self._adaptive = False
        self.candidates = candidates
        spec, fitter = model.manifest.spec, None
        if model.reference is not None:
            align = options.align is Align.AUTO
            fitter = Fitter(spec, model.reference, encoder.batch, model.gallery.embeddings, align, options.reject)
        self.person = Follower(spec, fitter, options.calibration_trials)
        # Where the person is fitted, the amplitude is judged only once gains and blinks are corrected.
        reject_uv = math.inf if fitter else options.reject or spec.reject_uv
        cutting = spec.model_copy(update={"reject_uv": reject_uv})
        # Working ahead rounds sums otherwise, and a model of format version 1 keeps the very scores that it gave.
        self.intake = Intake(cutting, keys, margins=bool(fitter), early_ms=model.early_ms, ahead=bool(fitter))
        early = None if model.early is None else EarlyAnswers(model.early, spec, candidates.gallery)
        learner = None if make_learner is None else make_learner(self.person, self._executor)
        self.decoder = Decoder(encoder, self.person, candidates, options, keys, self._executor, learner, early)
        self._refiner = self._new_refiner(candidates)
        self._announced: tuple[object, object] = (None, None)
        self._causes = {PAUSED, RUN_ENDED}

    @property
    def method(self) -> Method:
        return self.candidates.calibrator.method

    @property
    def calibrating(self) -> bool:
        learner = self.decoder.learner
        return self.decoder.ranker.calibration is None or (learner is not None and not learner.ready)

    def push(self, item: Input) -> Iterator[Output]:
        """Whatever becomes ready, with trials in order of their numbers. Take all of it before the next call.

        Each output is given as soon as it exists, so that a record can go out before the work that follows it.
        """
        for outcome in self.intake.push(item):
            yield from self._refined(self.decoder.push(outcome, self.intake.recording))
        if isinstance(item, Started):
            self.person.restart = self.decoder.last_number + 1
        if isinstance(item, Begun | Finished | Adaptive | Control):
            yield from self._obey(item)
        yield from self.collect()

    def collect(self) -> list[Output]:
        """What the executor has finished since the last call. Call it now and then while no input comes."""
        outputs: list[Output] = [*self._refiner.collect()]
        ranker, (calibration, person) = self.decoder.ranker, self._announced
        if ranker.calibration is not None and not (ranker.calibration is calibration and self.person.fit is person):
            self._announced = (ranker.calibration, self.person.fit)
            outputs.append(Fitted(ranker.calibration, ranker.saved()))
        return outputs

    def revisions_due(self) -> list[Revision]:
        """Wait for the batches that are running."""
        return self._refiner.collect(0)

    @one_thread()
    def start_from(self, saved: SavedFit | None, last_trial: int = 0) -> None:
        """Before any input: answer from the first trial on with a fit from earlier, and number on from `last_trial`."""
        self.decoder.last_number = last_trial
        if saved is not None:
            self.person.use(saved.person)
            self.decoder.ranker.start([Embedded(0, "", row) for row in saved.embeddings], shown=saved.shown)
            self.decoder.settle_early(-math.inf)
            self.intake.set_delay(self.person.delay_ms / 1000)

    def _obey(self, item: Begun | Finished | Adaptive | Control) -> Iterator[Output]:
        match item:
            case Begun():
                self.decoder.stop_after(item.limit)
            case Finished():
                yield from self._refined(self.decoder.finish())
                yield from self._refiner.finish()
                self._announced = (None, None)  # a step in gain may have come since the last fit
            case Adaptive():
                self._expect_adaptive_schedule()
            case Recalibrate():
                yield from self._refined(self.decoder.recalibrate())
                yield Applied(item, self.decoder.last_number)
            case Candidates():
                yield from self._use(item)
            case _:
                yield Applied(item, self.decoder.last_number)

    @one_thread()
    def _use(self, candidates: Candidates) -> list[Output]:
        """Refinement starts afresh, once the old gallery's last batch is done."""
        candidates = _unbalanced(candidates) if self._adaptive else candidates
        revisions = [*self._refined(self.decoder.use(candidates)), *self._refiner.finish()]
        self.candidates, self._refiner = candidates, self._new_refiner(candidates)
        return [*revisions, Applied(candidates, self.decoder.last_given)]

    def _new_refiner(self, candidates: Candidates) -> Refiner:
        return Refiner(candidates, self._executor, pooled=self._pooled, from_scores=self.decoder.learner is not None)

    def _expect_adaptive_schedule(self) -> None:
        self._adaptive = True
        self.decoder.expect_adaptive_schedule()
        if self.method is Method.BALANCED:
            log.warning("The schedule is adaptive, so the method 'default' takes the place of 'balanced'.")
            self.candidates = self._refiner.candidates = _unbalanced(self.candidates)

    def _refined(self, decided: Iterable[Decided]) -> Iterator[Output]:
        for one in decided:
            yield one
            if isinstance(one, Renewed):
                yield from self._refiner.renew(one.embeddings)
            elif isinstance(one, Result):
                self._mention(one.trial)
                yield from self._refiner.add(one)
        self.intake.set_delay(self.person.delay_ms / 1000)

    def _mention(self, trial: Trial) -> None:
        """Each cause of a refusal gets one warning."""
        if trial.status is not Status.CALIBRATION and trial.reason and cause(trial.reason) not in self._causes:
            self._causes.add(cause(trial.reason))
            log.warning("A trial was %s (%s).", trial.status, trial.reason)


def _unbalanced(candidates: Candidates) -> Candidates:
    """Balancing takes every candidate to be shown equally often. It differs from `default` only in the batch."""
    if candidates.calibrator.method is not Method.BALANCED:
        return candidates
    calibrator = copy(candidates.calibrator)
    calibrator.method = Method.DEFAULT
    return replace(candidates, calibrator=calibrator)

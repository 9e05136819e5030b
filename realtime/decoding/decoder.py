"""The Pipeline's second half: it numbers the trials, corrects and embeds their epochs, and ranks the candidates."""

import math
from collections import deque
from collections.abc import Iterator, Set
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from realtime.blas import one_thread
from realtime.calibration.schedule import REFIT_EVERY
from realtime.decoding.answers import Answers
from realtime.decoding.early import EarlyAnswers
from realtime.decoding.inputs import Candidates
from realtime.decoding.intake import RUN_ENDED
from realtime.decoding.learner import Learner
from realtime.decoding.options import DecodingOptions
from realtime.decoding.outputs import Embedded, Learnt, Renewed, Result
from realtime.decoding.ranker import Ranker
from realtime.decoding.records import Early, Trial
from realtime.epochs.outcomes import LATEST_TRIALS, Epoch, Glance, Preview, Refusal, Status
from realtime.messages import logger
from realtime.models.encoder import Encoder
from realtime.person.follower import Follower, Kept

log = logger(__name__)

Decided = Result | Early | Renewed | Learnt


@dataclass
class _Held:
    """A trial that waits for the window to close. It has `kept` for as long as it may still be ranked."""

    result: Result
    kept: Kept | None


class Decoder:
    """Epochs and refusals in, results out, in order of trial number. Results are made as they are asked for.

    When the calibration window is full, the person is fitted on it, and only then is it known which of its trials
    are too large. Later trials take their places. When enough are left, the calibration is fitted and they are
    ranked. `keys` are the markers of a stimulus table: with them, trials of one marker count as repetitions.
    A `learner` has the last word on each answer.
    """

    def __init__(
        self,
        encoder: Encoder,
        person: Follower,
        candidates: Candidates,
        options: DecodingOptions,
        keys: Set[str] | None,
        executor: Executor,
        learner: Learner | None = None,
        early: EarlyAnswers | None = None,
    ) -> None:
        ids, self.learner, self._early = candidates.gallery.ids, learner, early
        self._encoder, self.person, self._options, self._stimuli = encoder, person, options, len(keys or ids)
        self.ranker = Ranker(candidates.calibrator, person, executor, refit=not options.freeze)
        self._answers = Answers(candidates, options.threshold, pooled=keys is not None and learner is None)
        self._held: list[_Held] = []
        self._latest: deque[_Held] = deque(maxlen=LATEST_TRIALS)
        self.window_count = self.last_number = 0
        self._ranked = self._since_fit = 0
        self._limit = math.inf

    @property
    def done(self) -> bool:
        return self._ranked + self.window_count >= self._limit

    @property
    def last_given(self) -> int:
        """The number of the last trial whose result is out."""
        return self.last_number - len(self._held)

    @property
    def latest(self) -> list[Trial]:
        """The last trials as they stand, with those that wait for the window. Only a refused one is final."""
        return [held.result.trial for held in self._latest.copy()]

    def stop_after(self, count: int | None) -> None:
        """After that many more ranked trials it is `done`, and drops the rest."""
        self._limit = self._ranked + self.window_count + (count or math.inf)

    def push(self, outcome: Epoch | Refusal, recording: str | None = None) -> Iterator[Decided]:
        """A trial's result comes before any refit that it completes, so that it need not wait for that."""
        if isinstance(outcome, Preview):
            self._work_ahead(outcome)
            return
        if isinstance(outcome, Glance):
            yield from self._answer_early(outcome)
            return
        self._latest.append(held := self._admit(outcome, recording))
        for decided in self._decide(held):
            yield decided
            if isinstance(decided, Result):
                self._centre_early(decided)
        if self.learner is not None:
            yield from one_thread()(self.learner.advance)()
        if isinstance(outcome, Epoch):
            self.settle_early(outcome.onset_s)

    def settle_early(self, onset_s: float) -> None:
        """The fits in force give the early answers that fall due after this onset's epoch."""
        calibration, learner = self.ranker.calibration, self.learner
        if self._early is not None and calibration is not None and (learner is None or learner.ready):
            usual = self.ranker.calibrator.settings.confidence.sharpness
            sharpness = 1.0 if calibration.response is None else calibration.confidence.sharpness / usual
            self._early.settle(onset_s, self.person.correction(), sharpness, learner.rescore if learner else None)

    @one_thread()
    def _work_ahead(self, preview: Preview) -> None:
        if self.ranker.calibration is not None and (inputs := self.person.foresee(preview.data)) is not None:
            self._encoder.prepare(inputs)

    @one_thread()
    def _answer_early(self, glance: Glance) -> list[Early]:
        beyond_limit = self._ranked + glance.ahead >= self._limit
        if self._early is None or self.ranker.calibration is None or beyond_limit:
            return []
        early = self._early.answer(self.last_number + glance.ahead + 1, glance)
        return [] if early is None else [early]

    @one_thread()
    def _centre_early(self, result: Result) -> None:
        frozen = self._options.freeze and result.trial.status is Status.DECODED
        if self._early is not None and result.epoch is not None and not frozen:
            self._early.observe(result.trial.marker, self._inputs(result.epoch), self.person.latest)

    def _inputs(self, epoch_uv: np.ndarray) -> np.ndarray:
        return self.person.latest.inputs(epoch_uv * self.person.latest.channels.gains[:, None])

    def _decide(self, held: _Held) -> Iterator[Decided]:
        if self.ranker.calibration is None:
            yield from self._hold(held)
        elif held.kept is None:
            yield held.result
        else:
            kept, data = held.kept, held.kept.data
            with one_thread():
                self._embed(held, Status.DECODED)
                result = self._rank(held)
            yield result
            if data is not None and not self._options.freeze:
                self.person.watch_gains(data)
            # A trial that the encoder failed on says nothing about the person.
            if result.trial.status is not Status.DROPPED:
                embedded = None if result.embedding is None else Embedded(kept.number, kept.marker, result.embedding)
                yield from self._renewed(one_thread()(self.ranker.observe)(embedded))

    def close_window(self, *, short: bool = True) -> list[Decided]:
        """Rank the window's trials, and give out all that waited. Unless it may be `short`, only a full one closes.

        If a fit fails, the trials are dropped and a new window opens.
        """
        try:
            with one_thread():
                if self.window_count and (self.person.fit is None or self._since_fit >= REFIT_EVERY):
                    self._fit_person()
                if not short and 0 < self.window_count < self._options.calibration_trials:
                    return []
                decided = self._rank_window()
        except Exception as error:  # every trial must still get its record
            log.exception("Calibration failed, and starts again: %s", error)
            self.ranker.calibration = None
            decided = [
                _dropped(h.result.trial, "calibration failed", error) if h.kept else h.result for h in self._held
            ]
        if self.ranker.calibration is None and self.person.fit is not None:
            self.person.start_again(self.last_number + 1)
        self._held, self.window_count = [], 0
        return decided

    def recalibrate(self) -> list[Decided]:
        """The next trials form a new window. One that is still open is ranked first."""
        decided = self.close_window()
        self.ranker.calibration = None
        self.person.start_again(self.last_number + 1)
        if self._early is not None:
            self._early.start_again()
        if self.learner is not None:
            self.learner.recalibrate()
        return decided

    def finish(self) -> Iterator[Decided]:
        yield from self.close_window()
        if self.learner is not None:
            yield from one_thread()(self.learner.finish)()

    def use(self, candidates: Candidates) -> list[Decided]:
        """The calibration and the repetitions so far carry over, since both are of the EEG."""
        renewed = self.ranker.use(candidates.calibrator)
        self._answers.candidates = candidates
        if self.learner is not None:
            self.learner.use(candidates)
        if self._early is not None:
            self._early.use(candidates.gallery)
            self.settle_early(-math.inf)
        return self._renewed(renewed)

    def expect_adaptive_schedule(self) -> None:
        """Stimuli can leave from their second repetition on. Later trials would teach a refit only those that stay."""
        self.ranker.refit_until = self.ranker.observed + 2 * self._stimuli - self._options.calibration_trials

    def _admit(self, outcome: Epoch | Refusal, recording: str | None) -> _Held:
        self.last_number += 1
        trial = Trial(self.last_number, outcome.onset_s, outcome.marker, Status.DROPPED, recording=recording)
        trial = replace(trial, delay_ms=self.person.delay_ms)
        if isinstance(outcome, Refusal):
            return _Held(Result(replace(trial, status=outcome.status, reason=outcome.reason)), None)
        if self.done:
            return _Held(Result(replace(trial, reason=RUN_ENDED)), None)
        if self.person.fit is None and (reason := self.person.implausible(outcome)):
            return _Held(Result(replace(trial, status=Status.REJECTED, reason=reason)), None)
        kept = self.person.take(trial.number, outcome)
        if self.ranker.calibration is None:
            self.person.watch_gains(outcome.data)
        return _Held(Result(replace(trial, interpolated=outcome.interpolated)), kept)

    def _hold(self, held: _Held) -> list[Decided]:
        if held.kept is not None and self.person.fit is not None:
            self._since_fit += self.person.fitter is not None
            with one_thread():
                self._embed(held, Status.CALIBRATION)
        self._held.append(held)
        self.window_count += held.kept is not None
        filling = 0 < self.window_count < self._options.calibration_trials and not self.done
        # A fit that rejects most of what follows is made again.
        return [] if filling and self._since_fit < REFIT_EVERY else self.close_window(short=False)

    def _fit_person(self) -> None:
        waiting = [held for held in self._held if held.kept is not None]
        self._since_fit = 0
        self.person.fit_window([held.kept for held in waiting if held.kept is not None])
        for held in waiting:
            self._embed(held, Status.CALIBRATION)
        self.window_count = sum(held.kept is not None for held in waiting)

    def _rank_window(self) -> list[Decided]:
        self._since_fit = 0
        results = [held.result for held in self._held]
        window = [Embedded(r.trial.number, r.trial.marker, r.embedding) for r in results if r.embedding is not None]
        if not window:
            return [*results]
        scores = iter(self.ranker.start(window))
        self.person.close_window()
        return [self._rank(held, next(scores) if held.kept else None) for held in self._held]

    def _embed(self, held: _Held, status: Status) -> None:
        """Give the trial its embedding, or else its refusal."""
        kept, trial = held.kept, replace(held.result.trial, delay_ms=self.person.delay_ms)
        assert kept is not None
        try:
            if isinstance(corrected := self.person.correct(kept), str):
                held.result = Result(replace(trial, status=Status.REJECTED, reason=corrected, interpolated=()))
            elif not np.isfinite(embedding := self._encoder(corrected.inputs)).all():
                raise FloatingPointError("the embedding is not finite")
            else:
                trial = replace(
                    trial, status=status, interpolated=tuple(dict.fromkeys(trial.interpolated + kept.faulty))
                )
                held.result = Result(trial, embedding, corrected.epoch_uv)
        except Exception as error:  # one failed inference must cost one trial, not the session
            log.debug("Inference failed.", exc_info=True)
            held.result = _dropped(trial, "inference failed", error)
        if held.result.embedding is None:
            held.kept = kept.data = None

    def _rank(self, held: _Held, scores: np.ndarray | None = None) -> Result:
        result, calibration = held.result, self.ranker.calibration
        if held.kept is None:
            return result
        assert calibration is not None and result.embedding is not None
        trial, scores = self._answers.answer(result.trial, calibration, result.embedding, scores)
        held.kept.ranked, held.kept.data = True, None
        self._ranked += 1
        result = replace(result, trial=trial, scores=scores)
        if self.learner is None:
            return result
        assert result.epoch is not None
        early = None if self._early is None else self._early.scores(self._inputs(result.epoch))
        return self.learner.answer(result, calibration, early)

    def _renewed(self, embeddings: list[Embedded] | None) -> list[Decided]:
        """Under a learner, repetitions rest on the scores that each trial got when it came."""
        if embeddings is None or self.learner is not None:
            return []
        assert self.ranker.calibration is not None
        self._answers.renew(embeddings, self.ranker.calibration)
        return [Renewed(embeddings)]


def _dropped(trial: Trial, cause: str, error: Exception) -> Result:
    return Result(replace(trial, status=Status.DROPPED, reason=f"{cause}: {str(error)[:200]}"))

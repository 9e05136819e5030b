"""The decoder. It owns no thread, clock, socket or widget, and never sees a label."""

import logging
from collections.abc import Set
from dataclasses import dataclass, replace

import numpy as np

from realtime.calibration.calibrator import Calibrator
from realtime.calibration.settings import Method
from realtime.decoding.answers import Answers
from realtime.decoding.embedder import Embedder
from realtime.decoding.options import DecodingOptions
from realtime.decoding.ranker import Defer, Ranker, when_needed
from realtime.decoding.records import Trial
from realtime.epochs.outcomes import Epoch, Refusal, Status
from realtime.models.gallery import Gallery

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Result:
    """A trial record, and for a ranked one its epoch and the embedding that refinement needs."""

    trial: Trial
    embedding: np.ndarray | None = None
    epoch: np.ndarray | None = None


class Decoder:
    """Epochs and refusals in, results out, in order of trial number.

    Results wait while the calibration window is open, since its trials are scored when it closes.
    `keys` are the markers of a stimulus table: with them, trials of one marker are known to be repetitions.
    """

    def __init__(
        self,
        embedder: Embedder,
        calibrator: Calibrator,
        gallery: Gallery,
        options: DecodingOptions,
        keys: Set[str] | None,
        defer: Defer = when_needed,
    ) -> None:
        self.embedder, self._calibrator, self._options = embedder, calibrator, options
        self._pooled, self._stimuli = keys is not None, len(keys or gallery.ids)
        self.ranker = Ranker(calibrator, None if keys is None else len(keys), refit=not options.freeze, defer=defer)
        self._answers = Answers(gallery.ids, calibrator.settings.confidence, options.threshold)
        self._held: list[Result] = []
        self._unwhitened: dict[int, np.ndarray] = {}
        self.window_count = 0
        self.last_number = 0
        self._ranked = 0

    @property
    def done(self) -> bool:
        return self._options.limit is not None and self._ranked >= self._options.limit

    def push(self, outcome: Epoch | Refusal, recording: str | None = None) -> list[Result]:
        self.last_number += 1
        trial = Trial(self.last_number, outcome.onset_s, outcome.marker, Status.DROPPED, recording=recording)
        if isinstance(outcome, Refusal):
            result = Result(replace(trial, status=outcome.status, reason=outcome.reason))
        elif self.done:
            result = Result(replace(trial, reason="the run ended"))
        else:
            result = self._decode(replace(trial, interpolated=outcome.interpolated), outcome.data)
        if self.ranker.calibration is not None or not self.window_count:
            return [result]
        self._held.append(result)
        return self.close_window() if self.window_count >= self._options.calibration_trials else []

    def close_window(self) -> list[Result]:
        """Fit on what the window holds, and give out all that waited for it."""
        held, self._held, self.window_count = self._held, [], 0
        if self._unwhitened:
            epochs, self._unwhitened = self._unwhitened, {}
            self.embedder.fit(np.array(list(epochs.values())))
            held = [self._embed(r.trial, epochs[r.trial.number]) if r.trial.number in epochs else r for r in held]
            self._ranked -= len(epochs) - sum(result.embedding is not None for result in held)
        if all(result.embedding is None for result in held):
            return held
        self._warn_of_few_stimuli([result.trial.marker for result in held if result.embedding is not None])
        scores = iter(self.ranker.start(np.array([r.embedding for r in held if r.embedding is not None])))
        return [r if r.embedding is None else self._ranked_result(r, next(scores)) for r in held]

    @property
    def last_given(self) -> int:
        """The number of the last trial whose result is out."""
        return self.last_number - len(self._held)

    def recalibrate(self) -> list[Result]:
        """The next trials form a new window. One that is still open is scored first."""
        results = self.close_window()
        self.ranker.calibration = self.embedder.mvnn = None
        return results

    def use_gallery(self, calibrator: Calibrator, gallery: Gallery) -> None:
        """The calibration and the accumulated evidence carry over, since both are of the EEG."""
        self._calibrator, self._answers.ids = calibrator, gallery.ids
        self.ranker.use(calibrator)

    def expect_adaptive_schedule(self) -> None:
        """Stimuli can leave from their second repetition on. Later trials would teach a refit only those that stay."""
        self.ranker.refit_until = self.ranker.observed + 2 * self._stimuli - self._options.calibration_trials
        if self._calibrator.method is Method.BALANCED:
            log.warning("The schedule is adaptive, so the method 'default' takes the place of 'balanced'.")
            self._calibrator.method = Method.DEFAULT

    def _warn_of_few_stimuli(self, markers: list[str]) -> None:
        """The mean of a few pictures looks like the person's own offset. Only a table's size can tell them apart."""
        kinds = len(set(markers))
        if self._calibrator.adaptive and not self._pooled and 2 * kinds < min(len(markers), len(self._answers.ids) / 2):
            log.warning(
                "The calibration window holds only %d different markers, for %d candidates. If so few pictures are "
                "shown, calibration removes part of their signal: give --stimuli, or use --method cosine.",
                *(kinds, len(self._answers.ids)),
            )

    def _decode(self, trial: Trial, epoch: np.ndarray) -> Result:
        calibration = self.ranker.calibration
        trial = replace(trial, status=Status.CALIBRATION if calibration is None else Status.DECODED)
        result = self._embed(trial, epoch) if self.embedder.ready else Result(trial)
        if result.trial.status is Status.DROPPED:
            return result
        self._ranked += 1
        if calibration is None or result.embedding is None:
            self.window_count += 1
            if result.embedding is None:
                self._unwhitened[trial.number] = epoch
            return result
        ranked = self._ranked_result(result)
        self.ranker.observe(result.embedding)
        return ranked

    def _embed(self, trial: Trial, epoch: np.ndarray) -> Result:
        try:
            return Result(trial, self._calibrator.prepare(self.embedder(epoch)[None])[0], epoch)
        except Exception as error:  # one failed inference must cost one trial, not the session
            log.debug("Inference failed.", exc_info=True)
            return Result(replace(trial, status=Status.DROPPED, reason=f"inference failed: {str(error)[:200]}"))

    def _ranked_result(self, result: Result, scores: np.ndarray | None = None) -> Result:
        calibration, trial, embedding = self.ranker.calibration, result.trial, result.embedding
        assert calibration is not None and embedding is not None
        answer, accumulated = self._answers.answer(
            calibration, embedding, trial.marker if self._pooled else None, scores
        )
        return replace(result, trial=replace(trial, answer=answer, accumulated=accumulated))

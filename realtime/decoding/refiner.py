"""Refinement: every so often, all stimuli so far are ranked again as one batch, which can revise their answers."""

from collections import deque
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from realtime.blas import one_thread
from realtime.calibration.calibrator import Calibrator
from realtime.calibration.likelihood import SummedLikelihoods
from realtime.decoding.inputs import Candidates
from realtime.decoding.jobs import start
from realtime.decoding.outputs import Embedded, Result
from realtime.decoding.records import TOP, Revision, Trial
from realtime.matrices import top_indices
from realtime.messages import logger

log = logger(__name__)

REFINE_EVERY = 25
MAX_ROWS = 2000
_MAX_UNPOOLED_ROWS = 400
# A larger batch runs less often, so that its cost per trial stays bounded.
_SCORES_PER_TRIAL = 50_000
_FEWEST_ROWS = 2
_MOST_RUNNING = 8

_Ranking = tuple[tuple[str, ...], tuple[float, ...]]


@dataclass
class _Row:
    """The sum of `count` embeddings. `given` is the best answer that went out last; a `fresh` row is owed one."""

    total: np.ndarray
    count: int
    latest: Trial
    given: str
    fresh: bool


class Refiner:
    """A batch has one row per stimulus if repetitions are `pooled`, else one per trial. The oldest are forgotten.

    A row gets a revision when its best answer changes, and when it has new repetitions. With `from_scores`, a row
    adds up the scores that its trials got when they came, and no trial is embedded or scored again.
    """

    def __init__(self, candidates: Candidates, executor: Executor, *, pooled: bool, from_scores: bool = False) -> None:
        self._from_scores = from_scores
        self.candidates, self._executor, self._pooled = candidates, executor, pooled
        self._rows: dict[str | int, _Row] = {}
        self._running: deque[tuple[int, list[_Row], Future[list[_Ranking]]]] = deque()
        self._waiting = 0
        self._first_trial = self._last_trial = 0

    def add(self, result: Result) -> list[Revision]:
        trial = result.trial
        if result.embedding is None or trial.answer is None:
            return []
        key = trial.marker if self._pooled else trial.number
        old = self._rows.pop(key, None)
        values = result.scores if self._from_scores and result.scores is not None else result.embedding
        total, count = (values, 1) if old is None else (old.total + values, old.count + 1)
        self._rows[key] = _Row(total, count, trial, trial.answer.top[0], fresh=count > 1)
        if len(self._rows) > (MAX_ROWS if self._pooled else _MAX_UNPOOLED_ROWS):
            del self._rows[next(iter(self._rows))]
        self._waiting += 1
        self._first_trial, self._last_trial = self._first_trial or trial.number, trial.number
        if self._waiting >= max(REFINE_EVERY, len(self._rows) * len(self.candidates.gallery.ids) // _SCORES_PER_TRIAL):
            self._start()
        return self.collect()

    def renew(self, trials: list[Embedded]) -> list[Revision]:
        """Sum the rows again, from these embeddings alone. Batches of the old ones are finished first."""
        revisions, sums = self.collect(0), dict[str | int, list[np.ndarray]]()
        for trial in trials:
            if trial.number >= self._first_trial:
                sums.setdefault(trial.marker if self._pooled else trial.number, []).append(trial.embedding)
        rows = ((key, row, sums[key]) for key, row in self._rows.items() if key in sums)
        self._rows = {key: replace(row, total=np.sum(own, axis=0), count=len(own)) for key, row, own in rows}
        return revisions

    def collect(self, most_running: int = _MOST_RUNNING) -> list[Revision]:
        """The revisions of the batches that are done, in order. It waits until no more than `most_running` are left."""
        revisions = []
        while self._running and (len(self._running) > most_running or self._running[0][2].done()):
            after_trial, rows, job = self._running.popleft()
            if (error := job.exception()) is not None:
                log.error("The answers could not be revised after trial %d: %s", after_trial, error, exc_info=error)
                continue
            for row, (top, scores) in zip(rows, job.result(), strict=True):
                if row.fresh or top[0] != row.given:
                    revisions.append(
                        Revision(after_trial, row.latest.number, row.latest.marker, row.count, top, scores)
                    )
                    row.given, row.fresh = top[0], False
        return revisions

    def finish(self) -> list[Revision]:
        """Run a last batch if any trial has come since the one before, and wait for all of them."""
        self._start()
        return self.collect(0)

    def _start(self) -> None:
        if self._waiting and len(self._rows) >= _FEWEST_ROWS:
            self._waiting, rows = 0, list(self._rows.values())
            # One marker for every trial is a plain trigger, which counts no pictures.
            shown = len({row.latest.marker for row in rows})
            calibrator, ids = self.candidates.calibrator, self.candidates.gallery.ids
            if self._from_scores:
                calibrator = SummedLikelihoods(len(ids), calibrator.method)
            job = start(self._executor, partial(_rank, calibrator, ids, rows, shown if shown > 1 else None))
            self._running.append((self._last_trial, rows, job))


@one_thread()
def _rank(calibrator: Calibrator, ids: tuple[str, ...], rows: list[_Row], shown: int | None) -> list[_Ranking]:
    rankings = []
    for scores in calibrator.batch(calibrator.prepare(np.array([row.total / row.count for row in rows])), shown):
        best = top_indices(scores, TOP)
        rankings.append((tuple(ids[index] for index in best), tuple(scores[best].tolist())))
    return rankings

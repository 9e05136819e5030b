"""From scores to answers, for one trial and over a stimulus's repetitions."""

from dataclasses import replace

import numpy as np

from realtime.calibration.calibrator import Calibration
from realtime.calibration.confidence import is_beyond_guessing, is_settled, probabilities
from realtime.calibration.settings import ConfidenceSettings
from realtime.decoding.inputs import Candidates
from realtime.decoding.outputs import Embedded
from realtime.decoding.records import TOP, Answer, Group, Trial
from realtime.decoding.repetitions import Means, Repetitions
from realtime.matrices import top_indices


class Answers:
    """If trials are `pooled`, those with one marker are repetitions."""

    def __init__(self, candidates: Candidates, threshold: float, *, pooled: bool) -> None:
        self.candidates, self._threshold = candidates, threshold
        self._repetitions = Repetitions() if pooled else None

    def answer(
        self, trial: Trial, calibration: Calibration, embedding: np.ndarray, scores: np.ndarray | None = None
    ) -> tuple[Trial, np.ndarray]:
        """The trial with its answers, and its scores of all candidates. One of the window brings its own `scores`."""
        query, means = self._add(trial.marker, embedding, calibration)
        departure = query - calibration.mean
        mean = departure if means is None else means.mean
        # Both rows share one pass over the candidates. Two are always scored, so that a marker changes no sum.
        rows = calibration.score(np.array([query, calibration.mean + mean]))
        if scores is not None:
            rows[0] = scores
        evidence = calibration.evidence(np.array([departure, mean]), rows)
        single = self._answer(rows[0], evidence[0], 1, calibration.confidence)
        if means is None:
            return replace(trial, answer=single), rows[0]
        accumulated = (
            single if means.count == 1 else self._answer(rows[1], evidence[1], means.count, calibration.confidence)
        )
        return replace(trial, answer=single, accumulated=accumulated, groups=self._groups(calibration, means)), rows[0]

    def renew(self, trials: list[Embedded], calibration: Calibration) -> None:
        """Count the repetitions again, from these embeddings alone."""
        if self._repetitions is not None:
            self._repetitions = Repetitions()
            for trial in trials:
                self._add(trial.marker, trial.embedding, calibration)

    def _add(self, marker: str, embedding: np.ndarray, calibration: Calibration) -> tuple[np.ndarray, Means | None]:
        """The embedding as the calibration takes it, and the means of its repetitions.

        Each trial counts by its distance from the mean of its own time, so that drift does not pile up. One that
        has been scaled to unit length is weighed by the length that it had, as it is in cosine's means.
        """
        calibrator = self.candidates.calibrator
        query = calibrator.prepare(embedding[None])[0]
        weight = float(np.linalg.norm(embedding)) if calibrator.adaptive and embedding.any() else 1.0
        return query, None if self._repetitions is None else self._repetitions.add(
            marker, query - calibration.mean, weight
        )

    def _groups(self, calibration: Calibration, means: Means) -> tuple[Group, ...]:
        if not means.groups:
            return ()
        rows = calibration.score(calibration.mean + np.array(list(means.groups.values())))
        tops = (tuple(self.candidates.gallery.ids[index] for index in top_indices(row, TOP)) for row in rows)
        return tuple(map(Group, means.groups, tops))

    def _answer(self, scores: np.ndarray, evidence: np.ndarray, count: int, settings: ConfidenceSettings) -> Answer:
        best = top_indices(scores, TOP)
        chances = probabilities(evidence, count, settings)[best]
        steady = is_settled(evidence[best[0]], evidence[best[1]], count, settings)
        return Answer(
            top=tuple(self.candidates.gallery.ids[index] for index in best),
            scores=tuple(scores[best].tolist()),
            probabilities=tuple(chances.tolist()),
            undecided=bool(chances[0] < self._threshold),
            repetitions=count,
            settled=steady and is_beyond_guessing(float(chances[0]), len(scores)),
        )

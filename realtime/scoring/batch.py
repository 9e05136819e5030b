"""The papers' protocol: one row per stimulus, the mean of all its repetitions, and all rows ranked together."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from realtime.scoring import permutation
from realtime.scoring.metrics import RetrievalMetrics
from realtime.scoring.summaries import Batch


def batch_figures(people: Sequence[RetrievalMetrics], ids: Sequence[str], answers: int, repetitions: float) -> Batch:
    """The mean over `people`, who each gave that many `answers` among the candidates `ids`."""
    occurrences = people[0].occurrences if len(people) == 1 else np.mean([one.occurrences for one in people], axis=0)
    class_recall = np.mean([one.class_recall for one in people], axis=0)
    return Batch(
        median_repetitions=repetitions,
        answers=answers,
        recall={k: float(np.mean([one.recall[k] for one in people])) for k in people[0].recall},
        hubness_skew=float(np.mean([one.hubness_skew for one in people])),
        occurrences=dict(zip(ids, occurrences.tolist(), strict=True)),
        class_recall={name: float(share) for name, share in zip(ids, class_recall, strict=True) if np.isfinite(share)},
    )


def batch_test(people: Sequence[tuple[np.ndarray, np.ndarray]]) -> dict[str, Any]:
    """From each person's scores and true columns. The pictures are shuffled within each person."""
    answers = np.concatenate([scores.argmax(axis=1) for scores, _ in people])
    truth = np.concatenate([truth for _, truth in people])
    person = np.repeat(np.arange(len(people)), [len(scores) for scores, _ in people])
    return permutation.tested("top1", lambda labels: (labels == answers).sum(), truth, person, 1.0)

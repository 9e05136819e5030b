"""A session's trials as a table, each beside the picture that was shown."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from realtime.decoding.records import DIGITS, Trial


class TrialRow(NamedTuple):
    """`rank` is the place of the picture that was shown, from 1. What is not known or does not apply is None."""

    trial: int
    onset: float
    marker: str
    status: str
    shown: str | None
    answer: str | None
    rank: int | None
    correct: bool | None
    confidence: float | None
    repetitions: int | None
    accumulated_answer: str | None
    reason: str | None
    delay_ms: float | None
    latency_ms: float | None
    recording: str | None


def trial_row(
    trial: Trial,
    truth: Mapping[str, str],
    labels: Mapping[str, str],
    columns: Mapping[str, int],
    scores: np.ndarray | None,
) -> TrialRow:
    """`columns` gives each candidate's place in `scores`."""
    answer, pooled, shown = trial.answer, trial.accumulated, truth.get(trial.marker)
    rank = None
    if answer is not None and shown in answer.top:
        rank = answer.top.index(shown) + 1
    elif scores is not None and shown is not None and shown in columns and np.isfinite(own := scores[columns[shown]]):
        rank = int((scores >= own).sum())
    return TrialRow(
        trial=trial.number,
        onset=round(trial.onset_s, DIGITS),
        marker=trial.marker,
        status=trial.status.value,
        shown=shown or labels.get(trial.marker),
        answer=answer.top[0] if answer else None,
        rank=rank,
        correct=None if answer is None or shown is None else rank == 1,
        confidence=round(answer.confidence, DIGITS) if answer else None,
        repetitions=pooled.repetitions if pooled else None,
        accumulated_answer=pooled.top[0] if pooled else None,
        reason=trial.reason,
        delay_ms=trial.delay_ms,
        latency_ms=trial.latency_ms,
        recording=trial.recording,
    )

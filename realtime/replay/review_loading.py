"""The slow part of opening a session for review. A window shows the records meanwhile."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from realtime.decoding.records import Trial
from realtime.errors import UserError
from realtime.replay.excerpt import excerpt_of
from realtime.replay.review import Review
from realtime.replay.session_eeg import SessionEeg
from realtime.replay.undecoded import checked_trials, marker_trials
from realtime.scoring.summaries import Summary
from realtime.store.recount import recounted

_SAMPLED_TRIALS = 9


@dataclass(frozen=True)
class Loaded:
    """A session with no records has its markers as `trials`. `typical_uv` is the median size of its filtered EEG."""

    eeg: SessionEeg
    trials: list[Trial]
    summary: Summary
    typical_uv: float
    missing: tuple[str, ...]


def load(review: Review) -> Iterator[Loaded]:
    """A session that only recorded comes twice: with its markers, and once their EEG is checked, with its refusals."""
    saved, eeg = review.saved, SessionEeg(review.saved)
    trials = saved.trials or marker_trials(eeg.stretches, review.labels.keys() or None)
    simulated = any(stretch.part.stream.simulated for stretch in eeg.stretches)
    origin = "simulated" if simulated else "real" if eeg.stretches else "unverified"
    summary = saved.summary or recounted(saved, review.early.values(), origin)
    if saved.summary is not None and review.is_recounted and summary.accuracy is not None:
        summary = summary.model_copy(update={"accuracy": recounted(saved, (), summary.accuracy.eeg).accuracy})
    summary = summary.model_copy(update={"simulated": summary.simulated or simulated})
    loaded = Loaded(eeg, trials, summary, _typical_uv(review, trials, eeg), tuple(eeg.missing))
    yield loaded
    if saved.settings.model_id is None and eeg.stretches:
        try:
            yield replace(loaded, trials=checked_trials(saved, review.labels.keys() or None))
        except UserError as error:
            yield replace(loaded, missing=(f"The trials are not checked for artifacts. {error}",))


def _typical_uv(review: Review, trials: list[Trial], eeg: SessionEeg) -> float:
    sizes_uv = [np.empty(0)]
    for trial in trials[:: len(trials) // _SAMPLED_TRIALS + 1]:
        with suppress(UserError):
            values_uv = excerpt_of(trial, eeg, review.saved.settings.spec).values_uv
            sizes_uv.append(np.abs(values_uv[np.isfinite(values_uv)]))
    return float(np.median(sizes)) if len(sizes := np.concatenate(sizes_uv)) else 0.0

"""The slow part of opening a session for review. A window shows the records meanwhile."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from realtime.decoding.records import Trial
from realtime.errors import UserError
from realtime.replay.excerpt import excerpt_of
from realtime.replay.recount import recounted
from realtime.replay.review import Review
from realtime.replay.session_eeg import SessionEeg
from realtime.scoring.summaries import Summary

_SAMPLED_TRIALS = 9


@dataclass(frozen=True)
class Loaded:
    """A session with no records has its markers as `trials`. `typical_uv` is the median size of its filtered EEG."""

    eeg: SessionEeg
    trials: list[Trial]
    summary: Summary
    typical_uv: float


def load(review: Review) -> Loaded:
    eeg = SessionEeg(review.saved)
    trials = review.trials or eeg.undecoded_trials()
    kind = "simulated" if eeg.simulated else "real" if eeg.readable else "unverified"
    sizes_uv = [np.empty(0)]
    for trial in trials[:: len(trials) // _SAMPLED_TRIALS + 1]:
        with suppress(UserError):
            values_uv = excerpt_of(trial, eeg, review.saved.settings.spec).values_uv
            sizes_uv.append(np.abs(values_uv[np.isfinite(values_uv)]))
    typical_uv = float(np.median(sizes)) if len(sizes := np.concatenate(sizes_uv)) else 0.0
    return Loaded(eeg, trials, review.saved.summary or recounted(review, kind), typical_uv)

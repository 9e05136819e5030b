"""The figures of a session that was killed before it wrote its summary."""

from collections import Counter

from realtime.epochs.outcomes import Status, cause
from realtime.replay.review import Review
from realtime.scoring.accuracy import AccuracyCounter
from realtime.scoring.summaries import Conditions, Summary
from realtime.store.catalogue import is_refused


def recounted(review: Review, eeg: str) -> Summary:
    """From its records, with the last gallery, which need not be there. `eeg` is real, simulated or unverified."""
    trials = review.saved.trials
    counts = {status.value: sum(trial.status is status for trial in trials) for status in Status if trials}
    reasons = Counter(cause(trial.reason or "") for trial in trials if is_refused(trial))
    accuracy = None
    for stage, records in list(review.saved.stages())[-1:]:
        counter = AccuracyCounter(stage.candidates, stage.truth)
        for record in records:
            counter.add(record)
        for early in review.early.values():
            if early.trial >= review.last_gallery_from:
                counter.add_early(early)
        conditions = Conditions(eeg=eeg, candidates=stage.candidates, pictures_seen=stage.pictures_seen)
        accuracy = counter.summary(conditions, None) if counter.single.answers else None
    return Summary(counts=counts, reasons=reasons, accuracy=accuracy, simulated=eeg == "simulated")

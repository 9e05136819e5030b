"""A saved session's records, counted again: for an earlier gallery, or because it was killed before its summary."""

from collections.abc import Iterable, Iterator, Sequence

from realtime.decoding.records import Early, Record, Trial
from realtime.scoring.accuracy import AccuracyCounter
from realtime.scoring.scoreboard import Counts
from realtime.scoring.summaries import Accuracy, Conditions, Summary
from realtime.scoring.trial_table import TrialRow, trial_row
from realtime.store.controls import Stage
from realtime.store.scores import Scores
from realtime.store.session import SavedSession


def recounted(session: SavedSession, early: Iterable[Early], eeg: str) -> Summary:
    """With the last gallery, which need not be there. `eeg` is real, simulated or unverified."""
    if not session.trials:
        return Summary(counts={})
    accuracy = None
    for stage, records in list(session.stages())[-1:]:
        accuracy = stage_accuracy(stage, records, early, eeg)
    return _counts(session.records).summary().model_copy(update={"accuracy": accuracy})


def stage_accuracy(stage: Stage, records: Sequence[Record], early: Iterable[Early], eeg: str) -> Accuracy | None:
    """None if no trial of a known picture was ranked. `early` may hold the answers of other stages too."""
    counter = AccuracyCounter(stage.candidates, stage.truth)
    for record in records:
        counter.add(record)
    numbers = {record.number for record in records if isinstance(record, Trial)}
    for answer in early:
        if answer.trial in numbers:
            counter.add_early(answer)
    conditions = Conditions(eeg=eeg, candidates=stage.candidates, pictures_seen=stage.pictures_seen)
    return counter.summary(conditions, _counts(records).trial_s) if counter.single.answers else None


def table_of(session: SavedSession, scores: Scores) -> Iterator[TrialRow]:
    """The rows of `trials.csv`. Each trial is judged by the gallery that ranked it."""
    truths = {id(record): stage.truth for stage, records in session.stages() for record in records}
    labels, columns = session.labels(), {name: column for column, name in enumerate(scores.candidates)}
    for trial in session.trials:
        yield trial_row(trial, truths.get(id(trial), {}), labels, columns, scores.values[trial.number - 1])


def _counts(records: Iterable[Record]) -> Counts:
    counts = Counts()
    for record in records:
        if isinstance(record, Trial):
            counts.count(record)
    return counts

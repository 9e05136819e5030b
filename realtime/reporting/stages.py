"""Each gallery of a saved session, with its trials and their accuracy."""

from dataclasses import dataclass

from realtime.decoding.records import Trial
from realtime.scoring.accuracy import AccuracyCounter
from realtime.scoring.summaries import Accuracy, Conditions
from realtime.store.controls import Stage
from realtime.store.session import SavedSession


@dataclass(frozen=True)
class Scored:
    """It has no `accuracy` if no trial of a known picture was ranked."""

    stage: Stage
    trials: list[Trial]
    accuracy: Accuracy | None


def scored_stages(session: SavedSession, eeg: str) -> list[Scored]:
    """The last gallery's figures are the summary's own. Without those, or without their intervals, the records are
    scored again. A gallery that no trial met is left out, unless it is the only one.
    """
    stages, early = list(session.stages()), {answer.trial: answer for answer in session.early()}
    written, scored = session.summary and session.summary.accuracy, list[Scored]()
    for number, (stage, records) in enumerate(stages, 1):
        trials = [record for record in records if isinstance(record, Trial)]
        if number == len(stages) and written and written.top1_interval is not None:
            scored.append(Scored(stage, trials, written))
            continue
        counter = AccuracyCounter(stage.candidates, stage.truth)
        for record in records:
            counter.add(record)
        for trial in trials:
            if trial.number in early:
                counter.add_early(early[trial.number])
        conditions = Conditions(eeg=eeg, candidates=stage.candidates, pictures_seen=stage.pictures_seen)
        scored.append(Scored(stage, trials, counter.summary(conditions, None) if counter.single.answers else None))
    return [one for one in scored if one.trials] or scored[:1]

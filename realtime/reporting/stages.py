"""Each gallery of a saved session, with its trials and their accuracy."""

from dataclasses import dataclass

from realtime.decoding.records import Trial
from realtime.scoring.summaries import Accuracy
from realtime.store.controls import Stage
from realtime.store.recount import stage_accuracy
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
    stages, early = list(session.stages()), session.early()
    written, scored = session.summary.accuracy if session.summary else None, list[Scored]()
    for number, (stage, records) in enumerate(stages, 1):
        trials = [record for record in records if isinstance(record, Trial)]
        own = number == len(stages) and written is not None and written.top1_interval is not None
        scored.append(Scored(stage, trials, written if own else stage_accuracy(stage, records, early, eeg)))
    return [one for one in scored if one.trials] or scored[:1]

"""SATTC's nested leave-one-subject-out: the training subjects that stand in for an unseen one."""

import numpy as np

from offline.datasets.split import Split, split_trials
from offline.datasets.trials import Trials

_DEVELOPMENT_SUBJECTS = 3
_EVOKED_TRIALS = 1000


def nested_split(trials: Trials, seed: int) -> Split:
    """Validate on unseen concepts of an easy, a medium and a hard subject, and train on the other subjects.

    Difficulty is the distance of a subject's mean response from the group's. At most half are held out.
    """
    by_concept, subjects = split_trials(trials, seed), np.unique(trials.run)
    if not (count := min(_DEVELOPMENT_SUBJECTS, len(subjects) // 2)):
        return by_concept
    owned = (np.flatnonzero(trials.run == subject) for subject in subjects)
    evoked = trials.means([rows[:: -(-len(rows) // _EVOKED_TRIALS)] for rows in owned])
    order = np.argsort(((evoked - evoked.mean(axis=0)) ** 2).sum(axis=(1, 2)))
    chosen = subjects[order[np.linspace(0, len(order) - 1, count).round().astype(int)]]
    training, validation = by_concept.training, by_concept.validation
    return Split(
        training[~np.isin(trials.run[training], chosen)],
        validation[np.isin(trials.run[validation], chosen)],
        "by subject and concept",
    )

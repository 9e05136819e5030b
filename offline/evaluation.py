"""`bicap evaluate --dataset`: the papers' protocol on a data set's test split. It needs no torch."""

import numpy as np

from offline.datasets.things.dataset import EEG2, Things
from offline.datasets.things.part import TEST
from offline.datasets.trials import Trials
from realtime.calibration.settings import DEVELOPMENT_NOTE
from realtime.errors import UserError, listing
from realtime.scoring.accuracy import chance_fields, pictures_seen
from realtime.scoring.batch import batch_figures, batch_test
from realtime.scoring.metrics import RetrievalMetrics, bits_per_minute, retrieval_metrics
from realtime.scoring.summaries import Evaluation, Rate, Shares, share_fields
from realtime.store.setup import Setup

_MOST_DRAWS = 10
# A sequence of 20 pictures takes 0.75 s of fixation, 4 s of pictures and up to 2 s to respond.
_EEG2_TRIAL_S = 6.75 / 20


def evaluate_things(data: Things, setup: Setup) -> Evaluation:
    """Repetitions are averaged before the encoder, and each subject's averages are calibrated as one batch.

    `top1` and `top5` are of all repetitions, and like all else here the mean over subjects.
    """
    columns = setup.gallery.columns
    ids = [candidate.id for candidate in data.candidates(TEST)]
    if missing := [name for name in ids if name not in columns]:
        raise UserError(
            f"The gallery lacks test pictures: {listing(missing, 3)}. Make one of them with `bicap gallery`."
        )
    trials, truth = data.trials(TEST, setup.model.manifest.spec), np.array([columns[name] for name in ids])
    subjects = [trials.repetitions(np.flatnonzero(trials.run == run)) for run in range(len(data.subjects))]
    most = int(np.median([len(rows) for groups in subjects for rows in groups]))
    ranked = [_ranked(trials, groups, truth, setup) for groups in subjects]
    whole = [retrieval_metrics(*one) for one in ranked]

    def rate(count: int, results: list[RetrievalMetrics]) -> Rate:
        top1, top5 = (float(np.mean([result.recall[k] for result in results])) for k in (1, 5))
        bits = bits_per_minute(top1, len(columns), count * _EEG2_TRIAL_S) if data.name == EEG2 else None
        answers = len(results) * len(ids)
        return Rate(repetitions=count, answers=answers, **share_fields(top1, top5, answers), bits_per_minute=bits)

    counts = [2**power for power in range((most - 1).bit_length())]
    table = [rate(n, [m for groups in subjects for m in _draws(trials, groups, n, truth, setup)]) for n in counts]
    return Evaluation(
        eeg=data.origin,
        candidates=len(columns),
        pictures_seen=pictures_seen(setup.gallery.seen[column] for column in truth),
        **rate(most, whole).to_dict(),
        **chance_fields(len(columns)),
        **batch_test(ranked),
        method=setup.options.method.value,
        subjects={
            str(subject): Shares(**share_fields(one.recall[1], one.recall[5], len(ids)))
            for subject, one in zip(data.subjects, whole, strict=True)
        },
        by_repetitions=(*table, rate(most, whole)),
        batch=batch_figures(whole, setup.gallery.ids, len(ids), most),
        notes=(DEVELOPMENT_NOTE,) if setup.calibrator.adaptive and data.name == EEG2 else (),
    )


def _draws(
    trials: Trials, groups: list[np.ndarray], count: int, truth: np.ndarray, setup: Setup
) -> list[RetrievalMetrics]:
    """Disjoint sets of `count` repetitions."""
    draws = min(int(np.median([len(rows) for rows in groups])) // count, _MOST_DRAWS)
    subsets = ([np.roll(rows, -draw * count)[:count] for rows in groups] for draw in range(max(draws, 1)))
    return [retrieval_metrics(*_ranked(trials, subset, truth, setup)) for subset in subsets]


def _ranked(trials: Trials, groups: list[np.ndarray], truth: np.ndarray, setup: Setup) -> tuple[np.ndarray, np.ndarray]:
    """Each group's scores, and its true column."""
    calibrator = setup.calibrator
    scores = calibrator.batch(calibrator.prepare(setup.encoder.batch(trials.means(groups))), len(groups))
    return scores, truth[trials.stimulus[[rows[0] for rows in groups]]]

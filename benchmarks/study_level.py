"""How often a study finds an effect in real EEG whose labels were shuffled. The model is the baseline, which is quick.

python -m benchmarks.study_level STIMULI RUN... [--shuffles N]
"""

import argparse
from pathlib import Path

import numpy as np

from offline.datasets.recordings import SpecRequest, read_trials
from offline.datasets.trials import Trials
from offline.studies.baseline import Features, Lda, answered
from realtime.decoding.records import Trial
from realtime.decoding.repetitions import Repetitions
from realtime.eeg.rig import Rig
from realtime.epochs.outcomes import Status
from realtime.scoring.group import pooled
from realtime.scoring.held_out import HeldOut
from realtime.scoring.intervals import wilson
from realtime.stimuli.table import read_stimulus_table

_TESTS = (("auc", 1), ("top1", 1), ("top1", 8))


def folds_of(trials: Trials, values: np.ndarray, shown: np.ndarray) -> list[HeldOut]:
    ids, folds = tuple(map(str, range(shown.max() + 1))), []
    for run in np.unique(trials.run):
        held, repetitions = trials.run == run, Repetitions()
        scores = Lda.fit(values[~held], shown[~held], np.eye(len(ids))).scores(values[held])
        blank = (Trial(int(n), trials.onset_s[n], ids[shown[n]], Status.DECODED) for n in np.flatnonzero(held))
        records = (answered(trial, row, ids, repetitions) for trial, row in zip(blank, scores, strict=True))
        folds.append(HeldOut("", len(ids), dict(zip(ids, ids, strict=True)), records))
    return folds


def findings(folds: list[HeldOut]) -> list[list[float]]:
    """For each test, as it is and with independent folds: the p-value, and 0 if the interval lies above chance."""
    rows = []
    for name, repetitions in _TESTS:
        estimates = [one for fold in folds if (one := fold.tested(name, repetitions))]
        for dependent in (True, False):
            mean = pooled(estimates, [one.answers for one in estimates], dependent=dependent)
            assert mean.null is not None
            rows.append([mean.p_value, wilson(mean.value, mean.worth)[0] <= mean.null.mean()])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stimuli", type=Path)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--shuffles", type=int, default=1000)
    args = parser.parse_args()
    trials = read_trials(
        args.runs, read_stimulus_table(args.stimuli), Rig(), SpecRequest((0, 0.6), None, (1, 20), None)
    )
    values, rng = Features.of(trials)(trials.epochs.take(np.arange(len(trials.run)))), np.random.default_rng(0)
    shuffles = (trials.candidate[np.argsort(trials.run + rng.random(len(values)))] for _ in range(args.shuffles))
    found = np.array([findings(folds_of(trials, values, shown)) for shown in shuffles])
    names = (f"{name}, {n} repetitions, {how}" for name, n in _TESTS for how in ("as in a study", "independent folds"))
    for name, (p_values, covered) in zip(names, found.transpose(1, 2, 0), strict=True):
        print(
            f"{name}: p <= 0.05 in {np.mean(p_values <= 0.05):.1%}, p <= 0.01 in {np.mean(p_values <= 0.01):.1%}, "
            f"interval above chance in {1 - covered.mean():.1%} of {args.shuffles} shuffles"
        )


if __name__ == "__main__":
    main()

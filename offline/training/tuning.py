"""Chooses a model's calibration and confidence settings on its validation trials."""

from itertools import product

import numpy as np

from offline.training.validation import HeldOut, trial_losses
from realtime.calibration.calibrator import Calibration, Calibrator
from realtime.calibration.confidence import fit_confidence
from realtime.calibration.settings import CalibrationSettings

_WINDOW = 200
_FEWEST_PER_RUN = 20
_STANDARD_ERRORS = 2.0
_REPETITIONS = (2, 4, 8, 16)


def tune_calibration(held_out: HeldOut, runs: np.ndarray) -> CalibrationSettings:
    """The general settings stay unless others beat them by two standard errors of the paired trial losses."""
    groups = [np.flatnonzero(runs == run) for run in np.unique(runs)]
    if min(map(len, groups)) < _FEWEST_PER_RUN:
        groups = [np.arange(len(runs))]
    general = CalibrationSettings()
    grid = [
        CalibrationSettings(ridge=ridge, candidate_ridge=candidate_ridge, hubness=hubness)
        for ridge, candidate_ridge, hubness in product(
            (general.ridge, 15.0, None), (general.candidate_ridge, None), (general.hubness, general.hubness / 2, 0.0)
        )
    ]
    truth = held_out.truth[np.concatenate(groups)]
    losses = [trial_losses(np.concatenate([_run(held_out, rows, s)[2] for rows in groups]), truth) for s in grid]
    best = int(np.argmin([loss.mean() for loss in losses]))
    gains = losses[0] - losses[best]
    chosen = grid[best] if gains.mean() > _STANDARD_ERRORS * gains.std() / np.sqrt(len(gains)) else general
    parts = [part for rows in groups for part in _evidence(held_out, rows, chosen)]
    evidence, counts, truths = (np.concatenate(column) for column in zip(*parts, strict=True))
    return chosen.model_copy(update={"confidence": fit_confidence(evidence, counts, truths)})


def _run(
    held_out: HeldOut, rows: np.ndarray, settings: CalibrationSettings
) -> tuple[Calibration, np.ndarray, np.ndarray]:
    """One run's calibration, embeddings and scores."""
    calibrator = Calibrator(held_out.image, settings=settings)
    eeg = calibrator.prepare(held_out.eeg[rows])
    calibration, window_scores = calibrator.fit(eeg[:_WINDOW])
    return calibration, eeg, np.concatenate([window_scores, calibration.score(eeg[_WINDOW:])])


def _evidence(held_out: HeldOut, rows: np.ndarray, settings: CalibrationSettings) -> list[tuple[np.ndarray, ...]]:
    """Evidence, repetition count and true column: of single trials, then of means of each candidate's trials."""
    calibration, eeg, scores = _run(held_out, rows, settings)
    truth = held_out.truth[rows]
    parts = [(calibration.evidence(eeg - calibration.mean, scores), np.ones(len(rows)), truth)]
    members = [np.flatnonzero(truth == candidate) for candidate in np.unique(truth)]
    for count in _REPETITIONS:
        sets = np.concatenate([same[: len(same) // count * count].reshape(-1, count) for same in members])
        if len(sets):
            means = eeg[sets].mean(axis=1)
            evidence = calibration.evidence(means - calibration.mean, calibration.score(means))
            parts.append((evidence, np.full(len(sets), count), truth[sets[:, 0]]))
    return list(parts)

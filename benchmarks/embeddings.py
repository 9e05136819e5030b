"""Ways to score calibration on embeddings whose row i shows candidate i."""

import numpy as np

from realtime.calibration import calibrate, retrieval_metrics


def accuracy(scores: np.ndarray, truth: np.ndarray | None = None) -> np.ndarray:
    """Top-1 and top-5, in percent."""
    recall = retrieval_metrics(scores, np.arange(len(scores)) if truth is None else truth).recall
    return 100 * np.array([recall[1], recall[5]])


def frozen_accuracy(eeg: np.ndarray, image: np.ndarray, method: str, window: int, draws: int = 50) -> np.ndarray:
    """The mean over random windows, scored on the other rows; a window of all rows is scored on itself."""
    rng, results = np.random.default_rng(0), []
    scored = slice(window if window < len(eeg) else 0, None)
    for _ in range(draws):
        order = rng.permutation(len(eeg))
        scores = calibrate(eeg[order], image, method=method, calibration_trials=window)
        results.append(accuracy(scores[scored], order[scored]))
    return np.mean(results, axis=0)


def shifted(eeg: np.ndarray, seed: int, strength: float = 1.0) -> np.ndarray:
    """As if from another person: uneven gains, an offset as large as the signal, and five nuisance directions."""
    rng = np.random.default_rng([7, seed])
    count, width = eeg.shape
    radius = np.sqrt(eeg.var(axis=0).sum())
    directions = rng.normal(size=(6, width)) / np.sqrt(width)
    nuisance = 0.6 * rng.normal(size=(count, 5)) @ directions[1:]
    return eeg * rng.lognormal(0, 0.3 * strength, width) + strength * radius * (directions[0] + nuisance)

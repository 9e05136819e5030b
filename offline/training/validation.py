"""Scores a network on the held-out trials."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, ndtr

from offline.datasets.split import Split
from offline.datasets.trials import Trials
from offline.images.embedding import CandidateFeatures
from offline.networks.bicap import BiCap
from offline.training.saw import whitened_by_run
from realtime.matrices import TINY, spread, unit_rows
from realtime.models.model import BEATS_CHANCE
from realtime.scoring.metrics import true_ranks

_BATCH = 512


@dataclass(frozen=True)
class HeldOut:
    """Embeddings of the validation trials and of their candidates. `truth` indexes the candidates.

    A fit that is not the final network also gives its embeddings of all `stimuli`.
    """

    eeg: np.ndarray
    image: np.ndarray
    truth: np.ndarray
    stimuli: np.ndarray | None = None

    def scores(self) -> np.ndarray:
        """Cosine similarity once each side has lost its mean, as it does under any calibration."""
        eeg, image = (unit_rows(side - side.mean(axis=0)) for side in (self.eeg, self.image))
        return eeg @ image.T

    def loss(self) -> float:
        return float(trial_losses(self.scores(), self.truth).mean())


@dataclass(frozen=True)
class Accuracy:
    """Of single trials. `p_value` is the chance of scores that favour the shown pictures as much, given no link."""

    trials: int
    top1: float
    top5: float
    chance: float
    p_value: float

    @property
    def beats_chance(self) -> bool:
        return self.p_value <= BEATS_CHANCE


def pooled_accuracy(folds: list[HeldOut]) -> Accuracy:
    """The p-value is the normal limit of shuffling the labels, so unequal classes do not bias it.

    Where folds learn from each other's trials, a chance likeness of two trials counts in both their folds. That
    doubles the variance.
    """
    ranks, excess, variance = [], 0.0, 0.0
    for fold in folds:
        scores, count = fold.scores(), len(fold.truth)
        ranks.append(true_ranks(scores, fold.truth))
        shares = np.bincount(fold.truth, minlength=scores.shape[1]) / count
        scores = scores - scores.mean(axis=0)
        scores -= (scores @ shares)[:, None]
        excess += scores[np.arange(count), fold.truth].sum()
        variance += (scores**2 @ shares).sum() * count / max(count - 1, 1)
    every = np.concatenate(ranks)
    chance = sum(len(fold.truth) / len(fold.image) for fold in folds) / len(every)
    p_value = float(ndtr(-excess / np.sqrt(min(len(folds), 2) * variance + TINY)))
    return Accuracy(len(every), float((every <= 1).mean()), float((every <= 5).mean()), chance, p_value)


def balanced_losses(folds: list[HeldOut]) -> np.ndarray:
    """Each trial's loss, weighted so that every candidate counts alike, however rarely it was shown."""
    weights = (len(fold.truth) / len(fold.image) / np.bincount(fold.truth)[fold.truth] for fold in folds)
    return np.concatenate([w * trial_losses(f.scores(), f.truth) for w, f in zip(weights, folds, strict=True)])


def held_out_of(eeg: np.ndarray, stimuli: np.ndarray, trials: Trials, rows: np.ndarray) -> HeldOut:
    """From the embeddings of the trials in `rows`, and those of all stimuli."""
    candidates, truth = np.unique(trials.candidate[rows], return_inverse=True)
    stimuli = unit_rows(stimuli)
    image = np.array([stimuli[trials.stimulus_candidate == candidate].mean(axis=0) for candidate in candidates])
    return HeldOut(eeg.astype(np.float32), image.astype(np.float32), truth, stimuli)


@torch.inference_mode()
def embed_trials(network: BiCap, trials: Trials, rows: np.ndarray) -> np.ndarray:
    batches = (trials.epochs.take(rows[start : start + _BATCH]) for start in range(0, len(rows), _BATCH))
    return torch.cat([network.eval().brain(torch.from_numpy(epochs).float()) for epochs in batches]).numpy()


def trial_losses(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Cross-entropy at the scores' best temperature: smoother than accuracy, and blind to overconfidence."""
    standard = scores / spread(scores, within_rows=True)

    def losses(sharpness: float) -> np.ndarray:
        return -log_softmax(sharpness * standard, axis=1)[np.arange(len(truth)), truth]

    return losses(minimize_scalar(lambda s: losses(s).mean(), bounds=(0.01, 30), options={"xatol": 0.01}).x)


@torch.inference_mode()
def embed_held_out(
    network: BiCap,
    trials: Trials,
    split: Split,
    stimuli: CandidateFeatures,
    *,
    averaged: bool = False,
    saw_shrinkage: float | None = None,
) -> HeldOut:
    """Of single trials, or if `averaged` of each stimulus's mean in each run. `saw_shrinkage` whitens each run."""
    network.eval()
    device = network.log_scale.device
    groups = trials.repetitions(split.validation) if averaged else []
    rows = np.array([group[0] for group in groups]) if averaged else split.validation
    batches = (slice(start, start + _BATCH) for start in range(0, len(rows), _BATCH))
    inputs = (trials.means(groups[batch]) if averaged else trials.epochs.take(rows[batch]) for batch in batches)
    eeg = torch.cat([network.brain(torch.from_numpy(epochs).to(device).float()).cpu() for epochs in inputs]).numpy()
    if saw_shrinkage is not None:
        eeg = whitened_by_run(eeg, trials.run[rows], saw_shrinkage)
    candidates, truth = np.unique(trials.candidate[rows], return_inverse=True)
    chosen = np.flatnonzero(np.isin(trials.stimulus_candidate, candidates))
    embedded, owner = stimuli.embed(network.image, chosen), trials.stimulus_candidate[chosen]
    return HeldOut(eeg, np.array([embedded[owner == c].mean(axis=0) for c in candidates]), truth)

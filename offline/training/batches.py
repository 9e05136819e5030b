"""Batches of trials, each averaged with a random subset of its repetitions, and their pictures."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from offline.datasets.trials import Trials

MOST_REPETITIONS = 80


@dataclass(frozen=True)
class Batch:
    epochs: torch.Tensor
    pictures: torch.Tensor
    candidates: torch.Tensor


class Batches:
    """One pass visits every training trial. Half of the batches are single trials; the others are averages.

    `picture_starts[s]` to `picture_starts[s + 1]` are the pictures of stimulus s. A trial of a stimulus with
    several pictures gets one of them at random, since the marker does not say which was shown.
    """

    def __init__(
        self, trials: Trials, rows: np.ndarray, picture_starts: np.ndarray, size: int, device: torch.device
    ) -> None:
        self._epochs = trials.epochs.to(device)
        self._rows, self._size, self._device = rows, size, device
        stimulus = trials.stimulus[rows]
        self._candidates = trials.candidate[rows]
        self._first_picture, self._picture_counts = (picture_starts[stimulus], np.diff(picture_starts)[stimulus])
        keys = trials.run[rows] * len(trials.stimuli) + stimulus
        _, self._group, self._group_sizes = np.unique(keys, return_inverse=True, return_counts=True)

    def __len__(self) -> int:
        return -(-len(self._rows) // self._size)

    def shuffled(self, rng: np.random.Generator) -> Iterator[Batch]:
        # With each group's trials in random order, any stretch of them is a random subset.
        members = np.lexsort((rng.random(len(self._rows)), self._group))
        starts = (np.cumsum(self._group_sizes) - self._group_sizes)[self._group]
        places, sizes = np.argsort(members) - starts, self._group_sizes[self._group]
        pictures = self._first_picture + rng.integers(self._picture_counts)
        most = min(int(np.median(sizes)), MOST_REPETITIONS)
        for chosen in np.array_split(rng.permutation(len(self._rows)), len(self)):
            count = 1 if most == 1 or rng.random() < 0.5 else round(np.exp(rng.uniform(np.log(2), np.log(most))))
            subset = starts[chosen, None] + (places[chosen, None] + np.arange(count)) % sizes[chosen, None]
            epochs = self._epochs[self._tensor(self._rows[members[subset]])].mean(dim=1, dtype=torch.float32)
            yield Batch(epochs, self._tensor(pictures[chosen]), self._tensor(self._candidates[chosen]))

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device, non_blocking=True)

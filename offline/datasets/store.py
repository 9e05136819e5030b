"""Epochs that may be far larger than memory."""

import mmap
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

_MOST_RESIDENT_BYTES = 1_500_000_000


def release(array: np.ndarray) -> None:
    """Hand a mapped array's pages back to the system's file cache. They are read again when needed."""
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        owner.madvise(mmap.MADV_DONTNEED)


class EpochStore:
    """Several (trials × channels × time) arrays as one. Of large mapped files, no more than a batch stays resident."""

    def __init__(self, parts: Sequence[np.ndarray]) -> None:
        self.parts = list(parts)
        self._starts = np.cumsum([0] + [len(part) for part in parts])
        self.shape: tuple[int, int] = (parts[0].shape[1], parts[0].shape[2])
        self.nbytes = sum(part.nbytes for part in parts)

    @classmethod
    def mapped(cls, paths: Sequence[Path], shape: tuple[int, int]) -> Self:
        return cls([np.memmap(path, np.float16, "r").reshape(-1, *shape) for path in paths])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def take(self, rows: np.ndarray) -> np.ndarray:
        """The epochs at `rows`, which may have any shape, in the type they are stored in."""
        taken = np.empty((*rows.shape, *self.shape), self.parts[0].dtype)
        owners = np.searchsorted(self._starts, rows, side="right") - 1
        for owner in np.unique(owners):
            taken[owners == owner] = self.parts[owner][rows[owners == owner] - self._starts[owner]]
            if self.nbytes > _MOST_RESIDENT_BYTES:
                release(self.parts[owner])
        return taken

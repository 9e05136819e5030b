"""Whitening (SATTC Eq. 4-9) from a thin decomposition: no d × d problem is solved for fewer than d rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_RANK_TOLERANCE = 1e-6
_ROUNDING_VARIANCE = 1e-13
_REFERENCE_RANK = 10


@dataclass(frozen=True)
class Whitener:
    """A power of Σ + λI, up to a factor. It scales the rows of `basis` by `gains` and leaves the rest alone."""

    mean: np.ndarray
    basis: np.ndarray
    gains: np.ndarray

    @classmethod
    def shift(cls, mean: np.ndarray) -> Self:
        return cls(mean, np.zeros((0, len(mean)), mean.dtype), np.zeros(0, mean.dtype))

    def scale(self, rows: np.ndarray) -> np.ndarray:
        return rows + ((rows @ self.basis.T) * (self.gains - 1)) @ self.basis

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """Eq. 5."""
        return self.scale(rows - self.mean)


def shrinkage_whitener(rows: np.ndarray, shrinkage: float) -> Whitener:
    """Eq. 4, the inverse root of the authors' Σ′ = (1 − s)·Σ + s·(tr Σ / d)·I."""
    mean, variances, basis = _spectrum(rows)
    ridge = shrinkage / (1 - shrinkage) * variances.sum() / rows.shape[1]
    return Whitener(mean, basis, np.sqrt(ridge / (variances + ridge)).astype(mean.dtype))


def spike_whitener(rows: np.ndarray, ridge: float | None) -> Whitener:
    """(Σ + λI)^(-1), where λ is `ridge` times the tenth eigenvalue (the median, of fewer than 20).

    Only directions that stand out from the rest are damped much. A few rows estimate those well, and a few
    huge ones cannot move λ, as they do when it follows the trace. The full inverse is the matched filter for
    noise of covariance Σ; the root alone leaves a strong nuisance direction as large as any signal.
    """
    if ridge is None:
        return Whitener.shift(rows.mean(axis=0))
    mean, variances, basis = _spectrum(rows)
    if not len(variances):
        return Whitener.shift(mean)
    floor = ridge * variances[min(_REFERENCE_RANK - 1, (len(variances) - 1) // 2)]
    return Whitener(mean, basis, (floor / (variances + floor)).astype(mean.dtype))


def _spectrum(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, and the unbiased covariance's non-zero eigenvalues, falling, with their eigenvectors as rows."""
    mean = rows.mean(axis=0, dtype=np.float64).astype(rows.dtype)
    centred = rows - mean
    thin = len(rows) <= rows.shape[1]
    sums, vectors = np.linalg.eigh((centred @ centred.T if thin else centred.T @ centred).astype(np.float64))
    floor = max(_RANK_TOLERANCE * sums[-1], _ROUNDING_VARIANCE * len(rows) * float(mean @ mean), 0.0)
    kept = np.flatnonzero(sums > floor)[::-1]
    sums, vectors = sums[kept], vectors[:, kept].T
    basis = (vectors / np.sqrt(sums)[:, None]).astype(rows.dtype) @ centred if thin else vectors.astype(rows.dtype)
    return mean, sums / max(len(rows) - 1, 1), np.ascontiguousarray(basis)

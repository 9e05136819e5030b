"""MI-guided dynamic blur regulation (Eq. 11-13)."""

from statistics import NormalDist

import torch

from offline.images.views import TEST_LEVEL

_MOMENTUM = 0.3
_Z = NormalDist().inv_cdf(1 - 0.05 / 2)


class BlurRegulator(torch.nn.Module):
    """Each picture's foveation level: less blur where it aligns unusually well, more where unusually badly."""

    levels: torch.Tensor
    smoothed: torch.Tensor

    def __init__(self, n_pictures: int, *, on_raw_score: bool) -> None:
        super().__init__()
        self._on_raw_score = on_raw_score
        self.register_buffer("levels", torch.full((n_pictures,), TEST_LEVEL))
        self.register_buffer("smoothed", torch.ones(n_pictures))

    def update(self, pictures: torch.Tensor, scores: torch.Tensor) -> None:
        """`scores` are the logits of a batch's matching pairs."""
        smoothed = torch.lerp(self.smoothed[pictures], scores, _MOMENTUM)
        self.smoothed[pictures] = smoothed
        spread, centre = torch.std_mean(smoothed, correction=0)
        excess = (scores if self._on_raw_score else smoothed) - centre
        self.levels[pictures] = TEST_LEVEL - (excess > _Z * spread).long() + (excess < -_Z * spread).long()

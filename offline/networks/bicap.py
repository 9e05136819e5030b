"""BI-Cap's two towers and their loss."""

import math

import torch
from torch import nn
from torch.nn import functional

from offline.networks.image_head import ImageHead
from offline.networks.scaling import RobustScaling
from offline.networks.stae import Stae
from offline.presets import Preset

_INITIAL_TEMPERATURE = 0.07


class BrainEncoder(nn.Module):
    """The part that is exported: (batch × channels × time) microvolts to (batch × z)."""

    def __init__(self, shape: tuple[int, int], dimensions: int) -> None:
        super().__init__()
        self.scaling = RobustScaling(shape[0])
        self.network = Stae(*shape, dimensions)

    def forward(self, epochs: torch.Tensor) -> torch.Tensor:
        return self.network(self.scaling(epochs))


class BiCap(nn.Module):
    def __init__(self, shape: tuple[int, int], features: int, preset: Preset) -> None:
        super().__init__()
        self.brain = BrainEncoder(shape, preset.dimensions)
        self.image = ImageHead(features, preset.dimensions)
        self.log_scale = nn.Parameter(torch.tensor(math.log(1 / _INITIAL_TEMPERATURE)))
        self._released_logits = preset.released_logits

    def forward(self, epochs: torch.Tensor, views: torch.Tensor) -> torch.Tensor:
        """The (trials × pictures) logits."""
        brain, image = self.brain(epochs), functional.normalize(self.image(views), dim=1)
        if self._released_logits:
            return functional.softplus(self.log_scale) * brain @ image.T
        return self.log_scale.exp() * functional.normalize(brain, dim=1) @ image.T


def contrastive_loss(logits: torch.Tensor, candidates: torch.Tensor) -> torch.Tensor:
    """Eq. 10. Pairs in the batch that share a candidate are not each other's negatives."""
    twins = (candidates[:, None] == candidates[None, :]).fill_diagonal_(False)
    logits = logits.float().masked_fill(twins, -torch.inf)
    targets = torch.arange(len(logits), device=logits.device)
    return (functional.cross_entropy(logits, targets) + functional.cross_entropy(logits.T, targets)) / 2

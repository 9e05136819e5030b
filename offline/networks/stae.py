"""The Shared Temporal Attention Encoder."""

import torch
from torch import nn

DROPOUT = 0.3


class Stae(nn.Module):
    """One softmax over time weighs all channels alike; a linear map and a residual branch follow."""

    def __init__(self, n_channels: int, n_samples: int, dimensions: int) -> None:
        super().__init__()
        self.attention = nn.Parameter(torch.ones(n_samples))
        self.projection = nn.Linear(n_channels * n_samples, dimensions)
        self.residual = nn.Sequential(nn.GELU(), nn.Linear(dimensions, dimensions), nn.Dropout(DROPOUT))
        self.norm = nn.LayerNorm(dimensions)

    def forward(self, epochs: torch.Tensor) -> torch.Tensor:
        hidden = self.projection((epochs * self.attention.softmax(dim=0)).flatten(1))
        return self.norm(hidden + self.residual(hidden))

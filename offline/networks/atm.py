"""The ATM encoder (Li et al. 2024), with the sizes that SATTC uses."""

import torch
from torch import nn
from torch.nn import functional

_WIDTH = 250
_HEADS = 4
_FEED_FORWARD = 256
_FILTERS = 40
_POOLED = 36
_MOST_SUBJECTS = 32
_SHARED_TOKEN_SHARE = 0.5


class _TransformerLayer(nn.Module):
    """torch's own layer needs a width that the heads divide, which 250 is not."""

    def __init__(self) -> None:
        super().__init__()
        inner = _WIDTH // _HEADS * _HEADS
        self.project, self.merge = nn.Linear(_WIDTH, 3 * inner), nn.Linear(inner, _WIDTH)
        self.dropout = nn.Dropout(0.25)
        self.feed_forward = nn.Sequential(
            nn.Linear(_WIDTH, _FEED_FORWARD), nn.GELU(), nn.Dropout(0.25), nn.Linear(_FEED_FORWARD, _WIDTH)
        )
        self.first_norm, self.second_norm = nn.LayerNorm(_WIDTH), nn.LayerNorm(_WIDTH)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        query, key, value = self.project(tokens).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        tokens = self.first_norm(tokens + self.dropout(self.merge(attended)))
        return self.second_norm(tokens + self.dropout(self.feed_forward(tokens)))


class Atm(nn.Module):
    """Channels are tokens, beside one for the subject.

    A person who was not in training gets a shared token. Half of the training trials use it, so that it is learnt.
    """

    def __init__(self, n_channels: int, n_samples: int, dimensions: int) -> None:
        super().__init__()
        self.embedding = nn.Linear(n_samples, _WIDTH)
        self.positions = nn.Parameter(0.02 * torch.randn(n_channels, _WIDTH))
        self.subject_tokens = nn.Parameter(0.02 * torch.randn(1 + _MOST_SUBJECTS, _WIDTH))
        self.transformer = _TransformerLayer()
        self.convolutions = nn.Sequential(
            nn.Conv2d(1, _FILTERS, (1, 25)),
            nn.AvgPool2d((1, 51), (1, 5)),
            nn.BatchNorm2d(_FILTERS),
            nn.ELU(),
            nn.Conv2d(_FILTERS, _FILTERS, (n_channels, 1)),
            nn.BatchNorm2d(_FILTERS),
            nn.ELU(),
            nn.Dropout(0.5),
            nn.Conv2d(_FILTERS, _FILTERS, 1),
            nn.Flatten(),
            nn.Linear(_FILTERS * _POOLED, dimensions),
        )
        self.residual = nn.Sequential(nn.GELU(), nn.Linear(dimensions, dimensions), nn.Dropout(0.5))
        self.norm = nn.LayerNorm(dimensions)

    def forward(self, epochs: torch.Tensor, subjects: torch.Tensor | None = None) -> torch.Tensor:
        token = self.subject_tokens[:1].expand(epochs.shape[0], -1)
        if subjects is not None:
            own = torch.rand(len(subjects), device=subjects.device) >= _SHARED_TOKEN_SHARE
            token = self.subject_tokens[own * (1 + subjects % _MOST_SUBJECTS)]
        tokens = torch.cat([token[:, None], self.embedding(epochs) + self.positions], dim=1)
        hidden = self.convolutions(self.transformer(tokens)[:, None, 1:])
        return self.norm(hidden + self.residual(hidden))

"""Which times and frequencies a trained encoder relies on (BI-Cap, Fig. 6)."""

import numpy as np
import torch
from scipy import signal
from torch import nn
from torch.nn import functional

BANDS_HZ = {"delta": (0, 4), "theta": (4, 8), "alpha": (8, 12), "beta": (12, 30), "gamma": (30, 100)}


def input_gradients(
    brain: nn.Module, epochs: torch.Tensor, images: torch.Tensor, sfreq: float
) -> tuple[np.ndarray, np.ndarray]:
    """Of each matching pair's cosine: the mean absolute gradient by time, and each band's share of its power."""
    inputs = epochs.clone().requires_grad_()
    (gradients,) = torch.autograd.grad(functional.cosine_similarity(brain(inputs), images).sum(), inputs)
    hz, power = signal.welch(gradients.numpy(), sfreq, nperseg=min(epochs.shape[2], round(sfreq / 2)), detrend=False)
    bands = np.array([power[..., (hz >= low) & (hz < high)].sum() for low, high in BANDS_HZ.values()])
    return gradients.abs().mean(dim=(0, 1)).numpy(), bands / bands.sum()

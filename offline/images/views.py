"""BI-Cap's neuromimetic views of a picture (Eq. 1-3). Images are (3 × height × width), from 0 to 255."""

from functools import cache

import numpy as np
import torch
from PIL import Image, ImageOps
from scipy import ndimage
from torch.nn import functional

from realtime.models.model import ViewSettings

SIZE_PX = 224
BLUR_LEVELS = 3
TEST_LEVEL = 1
_FOVEA_DECAY = 3.0


def all_views(picture: Image.Image, settings: ViewSettings, seed: int) -> torch.Tensor:
    """Six images: the three foveation levels, then noise, low resolution and mosaic. Or the plain one."""
    square = ImageOps.fit(picture, (SIZE_PX, SIZE_PX), Image.Resampling.BICUBIC)
    image = torch.from_numpy(np.array(square)).permute(2, 0, 1).float()
    if settings.plain:
        return image[None]
    return torch.stack(
        [
            *(foveated(image, kernel, settings.fovea_peak) for kernel in settings.blur_kernels),
            noisy(image, settings.noise_sigma, seed),
            resampled(image, settings.low_scale, "bilinear"),
            resampled(image, settings.mosaic_scale, "nearest"),
        ]
    )


def used_views(features: torch.Tensor, pictures: torch.Tensor, levels: torch.Tensor | int = TEST_LEVEL) -> torch.Tensor:
    """From all pictures' six views, the (pictures × 4 × d) of these, each at its foveation level."""
    if features.shape[1] == 1:
        return features[pictures]
    return torch.cat([features[pictures, levels][:, None], features[pictures, BLUR_LEVELS:]], dim=1)


def foveated(image: torch.Tensor, kernel: int, peak: float) -> torch.Tensor:
    """Eq. 1-2: M·I + (1 − M)·blur(I), with M = peak · exp(−γ·d/D) and D from the centre to a corner."""
    axis = torch.arange(SIZE_PX) - (SIZE_PX - 1) / 2
    distance = torch.hypot(axis[:, None], axis[None, :])
    mask = peak * torch.exp(-_FOVEA_DECAY * distance / distance.max())
    blur = _blur_matrix(kernel)
    return mask * image + (1 - mask) * (blur @ image @ blur.T)


def noisy(image: torch.Tensor, sigma: float, seed: int) -> torch.Tensor:
    noise = torch.randn(image.shape, generator=torch.Generator().manual_seed(seed))
    return (image + sigma * noise).clamp(0, 255)


def resampled(image: torch.Tensor, scale: float, mode: str) -> torch.Tensor:
    """Eq. 3: down by `scale` and back up."""
    small = functional.interpolate(image[None], size=max(int(SIZE_PX * scale), 1), mode=mode)
    return functional.interpolate(small, size=SIZE_PX, mode=mode)[0]


@cache
def _blur_matrix(kernel: int) -> torch.Tensor:
    sigma = 0.3 * ((kernel - 1) / 2 - 1) + 0.8
    matrix = ndimage.gaussian_filter1d(np.eye(SIZE_PX), sigma, axis=0, mode="mirror", radius=kernel // 2)
    return torch.from_numpy(matrix).float()

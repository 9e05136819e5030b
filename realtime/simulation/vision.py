"""The simulated eye: brightness, hue and oriented edges under coarse receptive fields, straight from pixels.

It shares nothing with any training backbone, so a model has to learn the link.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage

_SIZE_PX = 64
_ORIENTATIONS = 6
_HUES = 8
_SCALES_PX = (0.7, 2.5)
_TONES = 3


@dataclass(frozen=True)
class Field:
    """A Gaussian receptive field on one of `_feature_maps`. Places run from -1 to 1, rightwards and downwards."""

    feature: int
    x: float = 0.0
    y: float = 0.0
    width: float = 0.8


FIELDS = (
    *(Field(feature) for feature in range(len(_SCALES_PX) * (_ORIENTATIONS + 2) + _HUES + _TONES)),
    *(Field(0, x, y, 0.25) for x in (-0.6, 0.0, 0.6) for y in (-0.6, 0.0, 0.6)),
)
_Y, _X = np.meshgrid(*[np.linspace(-1, 1, _SIZE_PX)] * 2, indexing="ij")
_WEIGHTS = np.array([np.exp(-((_X - f.x) ** 2 + (_Y - f.y) ** 2) / (2 * f.width**2)) for f in FIELDS])
_WEIGHTS /= _WEIGHTS.sum(axis=(1, 2), keepdims=True)


def see(picture: Image.Image) -> np.ndarray:
    """How strongly a picture drives each of `FIELDS`, from -1 to 1."""
    maps = _feature_maps(ImageOps.fit(picture, (_SIZE_PX, _SIZE_PX), Image.Resampling.BOX))
    return np.tanh((_WEIGHTS * maps[[field.feature for field in FIELDS]]).sum(axis=(1, 2)))


def _feature_maps(picture: Image.Image) -> np.ndarray:
    hue, saturation, value = np.asarray(picture.convert("HSV")).transpose(2, 0, 1) / 255
    brightness = np.asarray(picture.convert("L")) / 255
    maps = []
    for scale in _SCALES_PX:
        down, right = (scale * ndimage.gaussian_filter(brightness, scale, order=order) for order in ((1, 0), (0, 1)))
        contrast, direction = np.hypot(down, right), np.arctan2(down, right)
        tuned = [contrast * np.cos(direction - np.pi * k / _ORIENTATIONS) ** 8 for k in range(_ORIENTATIONS)]
        blobs = np.abs(scale**2 * ndimage.gaussian_laplace(brightness, scale))
        maps += [50 * contrast - 1.3, 50 * blobs - 1.3, *(400 * (tuned - np.mean(tuned, axis=0)))]
    maps += [20 * saturation * value * np.cos(np.pi * (hue - k / _HUES)) ** 40 - 0.3 for k in range(_HUES)]
    maps += [8 * (brightness > 0.85) - 0.5, 8 * (brightness < 0.3) - 1, 8 * (brightness - 0.5)]
    return np.array(maps)

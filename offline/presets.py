"""Named training recipes."""

from dataclasses import dataclass, replace

from realtime.errors import UserError, listing
from realtime.models.model import ViewSettings


@dataclass(frozen=True)
class Preset:
    """`released_logits` and `blur_on_raw_score` follow the authors' code where it departs from their paper."""

    name: str
    views: ViewSettings
    dimensions: int = 768
    epochs: int = 150
    batch_size: int = 32
    learning_rate: float = 1e-4
    band_hz: tuple[float, float] = (0.1, 100.0)
    layers: tuple[int, ...] = ()
    released_logits: bool = False
    blur_on_raw_score: bool = False


_PAPER = Preset(
    "paper", ViewSettings(noise_sigma=10, low_scale=1 / 2, mosaic_scale=1 / 16, fovea_peak=1, blur_kernels=(69, 75, 81))
)
_RELEASED = Preset(
    "released",
    ViewSettings(noise_sigma=25, low_scale=0.1, mosaic_scale=1 / 5, fovea_peak=0.5, blur_kernels=(69, 69, 75)),
    released_logits=True,
    blur_on_raw_score=True,
)
_DEMO = replace(
    _PAPER, name="demo", dimensions=64, epochs=30, batch_size=256, learning_rate=2e-3, band_hz=(1, 18), layers=(2, 3)
)
PRESETS = {preset.name: preset for preset in (_PAPER, _RELEASED, _DEMO)}


def preset_named(name: str) -> Preset:
    if name not in PRESETS:
        raise UserError(f"There is no preset '{name}'. Choose from {listing(PRESETS, most=20)}.")
    return PRESETS[name]

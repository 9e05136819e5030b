"""Mean responses with their 95 % bands: of each class, of groups of pictures, and of all trials."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import t

from realtime.matrices import TINY
from realtime.reporting.analysis import Classes
from realtime.reporting.epochs import Epochs
from realtime.scoring.information import main_features

MOST_LINES = 6
_MOST_ELECTRODES = 4
_THIRDS = ("lowest third", "middle third", "highest third")


@dataclass(frozen=True)
class Evoked:
    """`mean_uv` and the band's `half_uv` width are (channels × times). One trial has no band."""

    name: str
    trials: int
    mean_uv: np.ndarray
    half_uv: np.ndarray


def evoked(name: str, data_uv: np.ndarray) -> Evoked:
    count, mean_uv = len(data_uv), data_uv.mean(axis=0)
    if count < 2:
        return Evoked(name, count, mean_uv, np.full_like(mean_uv, np.nan))
    return Evoked(name, count, mean_uv, t.isf(0.025, count - 1) * data_uv.std(axis=0, ddof=1) / np.sqrt(count))


def clearest_channels(epochs: Epochs) -> list[int]:
    """Where the mean of all trials is largest for its noise. Labels play no part, so no difference is chosen for."""
    sizes = epochs.data_uv.mean(axis=0).std(axis=1) / (epochs.spread_uv + TINY)
    return np.argsort(-sizes)[:_MOST_ELECTRODES].tolist()


def by_class(data_uv: np.ndarray, classes: Classes) -> list[Evoked]:
    """Many are in the order of their pictures' main feature, if a gallery gives it."""
    return [evoked(classes.names[n], data_uv[classes.rows[classes.numbers == n]]) for n in _order(classes)]


def by_third(data_uv: np.ndarray, classes: Classes) -> list[Evoked]:
    thirds = np.array_split(_order(classes), len(_THIRDS))
    return [
        evoked(name, data_uv[classes.rows[np.isin(classes.numbers, third)]])
        for name, third in zip(_THIRDS, thirds, strict=True)
    ]


def _order(classes: Classes) -> np.ndarray:
    if classes.embeddings is None or len(classes.names) <= MOST_LINES:
        return np.arange(len(classes.names))
    return np.argsort(main_features(classes.embeddings)[:, 0])

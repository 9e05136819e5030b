"""What a stimulus marker becomes on the signal path."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from realtime.epochs.surround import Surround

# So many of the last trials are kept at hand, for whoever watches a session for refusals.
LATEST_TRIALS = 120


class Status(StrEnum):
    DECODED = "decoded"
    CALIBRATION = "calibration"
    REJECTED = "rejected"
    DROPPED = "dropped"


@dataclass(frozen=True)
class Cut:
    """The source's own samples (time × channels) around an onset. Rows outside `real` are padding.

    A cut of only the epoch's first part says how many outcomes will come `ahead` of its trial's.
    A `preview` lacks only the last samples.
    """

    onset_s: float
    marker: str
    samples: np.ndarray
    surround: Surround | None = None
    real: slice = field(default_factory=lambda: slice(None))
    ahead: int | None = None
    preview: bool = False


@dataclass(frozen=True)
class Epoch:
    """An encoder's input (channels × time, microvolts)."""

    onset_s: float
    marker: str
    data: np.ndarray
    interpolated: tuple[str, ...] = ()
    surround: Surround | None = None


@dataclass(frozen=True)
class Glance(Epoch):
    """The first part of an epoch. It is no outcome: its trial's comes later, with so many others `ahead` of it."""

    ahead: int = 0


@dataclass(frozen=True)
class Preview(Glance):
    """The next outcome's epoch, but for its last samples, which are made up. It lets work be done ahead."""


@dataclass(frozen=True)
class Refusal:
    """A trial that gets no ranking. `reason` is a fixed cause, then after a colon any detail."""

    onset_s: float
    marker: str
    status: Status
    reason: str


def cause(reason: str) -> str:
    return reason.partition(":")[0]

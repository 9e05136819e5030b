"""How stimuli are presented. The defaults are THINGS-EEG2's paradigm."""

import math

from pydantic import Field

from realtime.models.archive import Frozen

MARKER_STREAM = "bicap-present"
MAX_TRIALS = 1_000_000


class Paradigm(Frozen):
    """A sequence is fixation, `sequence` pictures, a wait for the last response, and a pause to blink and answer.

    `targets` is the share of sequences with a target in them. After every `rest_every` sequences comes a rest.
    """

    repetitions: int = Field(default=10, ge=1)
    seed: int = Field(default=0, ge=0)
    sequence: int = Field(default=20, ge=1)
    fixation_ms: float = Field(default=750, ge=0)
    on_ms: float = Field(default=100, gt=0)
    off_ms: float = Field(default=100, ge=0)
    wait_ms: float = Field(default=750, ge=0)
    response_ms: float = Field(default=2000, ge=0)
    targets: float = Field(default=0.12, ge=0, le=1)
    rest_every: int = Field(default=50, ge=1)
    degrees: float = Field(default=7, gt=0, le=90)
    distance_cm: float = Field(default=60, gt=0)
    photodiode: bool = False
    adaptive: bool = False

    def duration_s(self, trials: int) -> float:
        """Without the rests, and with every pause to answer at its longest."""
        sequences = math.ceil(trials / self.sequence)
        pictures_ms = (trials + self.targets * sequences) * (self.on_ms + self.off_ms)
        return (pictures_ms + sequences * (self.fixation_ms + self.wait_ms + self.response_ms)) / 1000

    def rests(self, trials: int) -> int:
        return (math.ceil(trials / self.sequence) - 1) // self.rest_every

    def size_px(self, pixels_per_cm: float) -> int:
        return max(round(2 * self.distance_cm * math.tan(math.radians(self.degrees / 2)) * pixels_per_cm), 1)

"""Calibration methods, and the settings that a model stores for the default one."""

from enum import StrEnum

from pydantic import BaseModel, ConfigDict, Field

DEVELOPMENT_NOTE = (
    "This method was developed on embeddings of THINGS-EEG2's test trials (subject 8), "
    "so its accuracy on THINGS-EEG2 is not a held-out result."
)


class Method(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"
    BALANCED = "balanced"
    COSINE = "cosine"


class Stage(StrEnum):
    """The stages of SATTC that the `paper` method can go without."""

    SAW = "saw"
    CW = "cw"
    CSLS = "csls"
    ADAPTIVE = "adaptive"
    STRUCTURAL = "structural"


class ConfidenceSettings(BaseModel):
    """In standardised scores: `sharpness` is the single-trial logit scale, `signal` the shown picture's mean
    score, and `persistence` the share of the other pictures' score variance that repetition does not remove."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    sharpness: float = Field(default=1.0, ge=0)
    signal: float = 1.0
    persistence: float = Field(default=0.3, gt=0, le=1)


class CalibrationSettings(BaseModel):
    """A ridge is in units of the tenth eigenvalue; None centres without whitening.

    `hubness` is the penalty on a candidate per unit of its scores' root mean square in the window.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    ridge: float | None = Field(default=5.0, gt=0)
    candidate_ridge: float | None = Field(default=16.0, gt=0)
    hubness: float = Field(default=2.2, ge=0)
    confidence: ConfidenceSettings = ConfidenceSettings()

"""Calibration methods, and the settings that a model stores for the default one."""

from enum import StrEnum

from pydantic import BaseModel, ConfigDict, Field

DEVELOPMENT_NOTE = (
    "This method was developed on embeddings of THINGS-EEG2's test trials (subject 8), "
    "so its accuracy on THINGS-EEG2 is not a held-out result."
)
# Scores that are multiplied by it keep their order, and make all candidates about equally probable.
LEAST_SHARPNESS = 0.001
_GENERAL_RIDGE = 5.0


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
    """How scores become probabilities, for the people on whom a model was validated. Scores are standardised.

    `sharpness` multiplies a single trial's scores before the softmax. `signal` is the shown picture's mean score.
    `persistence` is the share of the other pictures' score variance that repetition does not remove.

    `match` is those people's `Response.match`, and `chance_match` that of their noise alone. Where another person
    lies on that scale is their strength, and sharpness grows as its `power`. Older models store none of the three.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    sharpness: float = Field(default=1.0, ge=0)
    signal: float = 1.0
    persistence: float = Field(default=0.3, gt=0, le=1)
    match: float | None = None
    chance_match: float = 0.0
    power: float = Field(default=1.15, gt=0)


class CalibrationSettings(BaseModel):
    """A ridge is in units of the tenth eigenvalue. A smaller one whitens more, and None only removes the mean.

    `ridge` is for the EEG. At its general value the window chooses the strength, if there are enough candidates to
    choose by. Any other value holds until the window shows a clear gain. `candidate_ridge` is for the pictures.

    `hubness` is the penalty on a candidate per unit of its scores' root mean square in the window.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    ridge: float | None = Field(default=_GENERAL_RIDGE, gt=0)
    candidate_ridge: float | None = Field(default=2.5, gt=0)
    hubness: float = Field(default=2.2, ge=0)
    confidence: ConfidenceSettings = ConfidenceSettings()

    @property
    def ridge_is_tuned(self) -> bool:
        return self.ridge != _GENERAL_RIDGE

    def without_confidence(self) -> "CalibrationSettings":
        """For a model that is at chance: whatever its validation seemed to show was luck."""
        return self.model_copy(update={"confidence": ConfidenceSettings(sharpness=LEAST_SHARPNESS)})

"""A cause with its evidence and its remedy, and the questions that several causes ask of a session."""

from dataclasses import dataclass
from enum import StrEnum

from realtime.reporting.analysis import Analysis

# A delay that is off by less than this still leaves a model above chance.
SAME_DELAY_S = 0.025
# Correlations with the model's response: the same person reaches 0.6 or more, and noise about 0.3.
ALIKE, CLEARLY_BETTER = 0.5, 0.1
RESPONDS, SURELY_RESPONDS = 0.01, 0.001
_FEWEST_OF_TWO, _FEWEST_OF_MANY = 100, 50


class Cause(StrEnum):
    DELAY = "delay"
    ELECTRODES = "electrodes"
    MARKERS = "markers"
    MODEL = "model"
    TOO_FEW = "too few trials"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Finding:
    cause: Cause
    evidence: str
    remedy: str


def has_trials_to_judge(analysis: Analysis) -> bool:
    """Among many candidates, each trial says more."""
    figures = analysis.accuracy
    return figures is not None and figures.answers >= (_FEWEST_OF_TWO if figures.candidates == 2 else _FEWEST_OF_MANY)


def responds(analysis: Analysis, bound: float) -> bool:
    return analysis.response_p_value is not None and analysis.response_p_value <= bound


def tells_pictures_apart(analysis: Analysis) -> bool:
    return not isinstance(analysis.information, str) and analysis.information.found


def on_time(analysis: Analysis) -> bool:
    """As far as can be told."""
    if isinstance(likeness := analysis.likeness, str):
        return True
    return likeness.near(analysis.delay_s, SAME_DELAY_S) > likeness.best - CLEARLY_BETTER


def is_the_models_response(analysis: Analysis) -> bool:
    return not isinstance(likeness := analysis.likeness, str) and likeness.best >= ALIKE and on_time(analysis)

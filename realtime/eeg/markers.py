"""Marker spellings, and which markers are stimuli."""

import re
from collections.abc import Collection
from decimal import Decimal

import numpy as np

from realtime.eeg.stream import Marker

RESULTS_STREAM = "bicap-results"

_BRAINVISION = re.compile(r"(?:mk\d+=)?(?:(?:Stimulus|Response)[/,])?([SR])\s*(\d{1,9})")
_NUMBER = re.compile(r"[+-]?\d{1,18}(?:\.\d*)?(?:[eE][+-]?\d{1,2})?")
_NOT_STIMULUS = re.compile(
    r"|0|-1|nan|R\d+|mk\d+=.*|(?:Response|New Segment|Comment|SyncStatus)/.*|(?:BAD|EDGE)(?:[_ ].*)?|boundary",
    re.DOTALL,
)


def canonical_marker(text: str) -> str:
    """`1`, `1.0`, `S  1` and `mk12=S  1` all become `1`; `R  1` becomes `R1`. Other text is kept."""
    text = text.strip()
    if match := _BRAINVISION.fullmatch(text):
        return ("R" if match[1] == "R" else "") + str(int(match[2]))
    if _NUMBER.fullmatch(text) and (number := Decimal(text)) == int(number):
        return str(int(number))
    return text


def is_stimulus(marker: str, accepted: Collection[str] | None) -> bool:
    """With a table its markers decide. Without one, all but releases, responses and recorder notes count."""
    return not _NOT_STIMULUS.fullmatch(marker) if accepted is None else marker in accepted


class MarkerSamples:
    """Turns the first channel of a marker stream into markers.

    A numeric stream with a regular rate may hold a code for many samples, which is one event.
    """

    def __init__(self, sfreq: float) -> None:
        self._held_s = 1.5 / sfreq if sfreq > 0 else 0.0
        self._previous = (-np.inf, 0.0)

    def markers(self, values: np.ndarray, stamps_s: np.ndarray) -> list[Marker]:
        if values.dtype == object:
            texts = [v.decode(errors="replace") if isinstance(v, bytes) else v for v in values]
            return [Marker(float(stamp), text) for stamp, text in zip(stamps_s, texts, strict=True)]
        markers = []
        for stamp, value in zip(stamps_s.tolist(), values.tolist(), strict=True):
            previous_s, previous = self._previous
            held = self._held_s > 0 and value == previous and stamp - previous_s < self._held_s
            if not held:
                markers.append(Marker(stamp, str(value)))
            self._previous = (stamp, value)
        return markers

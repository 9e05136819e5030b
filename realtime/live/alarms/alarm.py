"""An alarm stands for as long as its cause does."""

from dataclasses import dataclass
from enum import StrEnum


class Part(StrEnum):
    """Its key among a session's faults."""

    ELECTRODES = "electrodes"
    TRIALS = "trials"
    MARKERS = "markers"


@dataclass(frozen=True)
class Alarm:
    """`text` says in sentences what is wrong and what to do, and `brief` in a few words."""

    part: Part
    brief: str
    text: str
    electrodes: tuple[str, ...] = ()

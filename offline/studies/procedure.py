"""What is done in every fold of a study."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pydantic import JsonValue

from offline.datasets.recordings import SpecRequest
from realtime.decoding.options import DecodingOptions
from realtime.eeg.rig import Rig
from realtime.models.model import Model
from realtime.stimuli.table import StimulusTable

HEADLINE = "default"
BASELINE = "lda"
METHODS = (HEADLINE, "paper", "cosine", BASELINE)


class Train(Protocol):
    def __call__(self, data: list[Path], cutting: SpecRequest | None, out: Path, *, resume: bool) -> None:
        """As `bicap train` does. With no `cutting`, the model that it starts from settles that."""


@dataclass(frozen=True)
class Procedure:
    """`settings` holds, under the flags' names, all that decides a fold's result but its recordings.

    Training begins from the model `start`, if there is one, and else cuts the EEG as `cutting` asks.
    """

    train: Train
    table: StimulusTable
    rig: Rig
    cutting: SpecRequest
    start: Model | None
    options: DecodingOptions
    seed: int
    device: str
    settings: Mapping[str, JsonValue]

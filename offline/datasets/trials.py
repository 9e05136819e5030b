"""Labelled trials, whatever they were read from."""

from dataclasses import dataclass

import numpy as np
import torch

from realtime.epochs.spec import EpochSpec
from realtime.stimuli.pictures import Candidate


@dataclass(frozen=True)
class Trials:
    """`epochs` is (trials × channels × time); the arrays have one entry per trial.

    `stimulus` indexes `markers` and `stimuli`, several of which may share a candidate's id. Trials of one stimulus
    in one `run` are repetitions.
    """

    spec: EpochSpec
    epochs: torch.Tensor
    stimulus: np.ndarray
    run: np.ndarray
    onset_s: np.ndarray
    stimuli: list[Candidate]
    markers: tuple[str, ...]
    sources: tuple[str, ...]
    simulated: bool

    @property
    def stimulus_candidate(self) -> np.ndarray:
        """The number of each stimulus's candidate."""
        return np.unique([stimulus.id for stimulus in self.stimuli], return_inverse=True)[1]

    @property
    def candidate(self) -> np.ndarray:
        return self.stimulus_candidate[self.stimulus]

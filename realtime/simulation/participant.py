"""A simulated participant in a THINGS-EEG2 cap."""

import numpy as np

from realtime.eeg import things
from realtime.eeg.stream import Channel, StreamDescription
from realtime.simulation.background import Background
from realtime.simulation.evoked import EvokedResponse

SFREQ = 1000.0
_ATTENTION_SPREAD = 0.2


class Participant:
    """`number` fixes the person and `seed` the run. Responses add up, so those to fast pictures overlap."""

    def __init__(self, number: int, seed: int) -> None:
        person = np.random.default_rng([0, number])
        self._run = np.random.default_rng([1, number, seed])
        self._evoked = EvokedResponse(person, SFREQ)
        self._background = Background(person, self._run, SFREQ)
        self._ahead = np.zeros((0, len(things.CHANNELS)))
        self.stream = StreamDescription(
            name=f"Simulated participant {number}",
            sfreq=SFREQ,
            channels=tuple(Channel(name, "EEG", "microvolts") for name in things.CHANNELS),
            reference=things.REFERENCE,
            simulated=True,
        )

    def show(self, drives: np.ndarray, *, after: int = 0) -> None:
        """Show a picture, as `vision.see` gives it, `after` samples from now."""
        self._add(self._run.lognormal(0, _ATTENTION_SPREAD) * self._evoked(drives), after)

    def blink(self, *, after: int = 0) -> None:
        self._add(self._background.blink(), after)

    def record(self, count: int) -> np.ndarray:
        """The next (count × channels) microvolts."""
        samples = self._background.next(count)
        samples[: len(self._ahead)] += self._ahead[:count]
        self._ahead = self._ahead[count:]
        return samples.astype(np.float32)

    def _add(self, wave: np.ndarray, after: int) -> None:
        self._ahead = np.pad(self._ahead, ((0, max(after + len(wave) - len(self._ahead), 0)), (0, 0)))
        self._ahead[after : after + len(wave)] += wave

"""The order of the pictures: seeded, balanced, and the same when a presentation is resumed."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from realtime.errors import UserError
from realtime.presentation.settings import MAX_TRIALS, Paradigm
from realtime.stimuli.table import StimulusTable

_SMALLEST_BLOCK = 20


@dataclass(frozen=True)
class Showing:
    """`position` is its place in the whole order. A target has none, and no marker or picture of the table."""

    position: int | None = None
    marker: str = ""
    picture: Path | None = None


TARGET = Showing()


class Schedule:
    """Every marker comes equally often in each block, and a marker's pictures take turns.

    A block is one repetition, or for a few markers several, so that the next picture cannot be guessed.
    """

    def __init__(self, table: StimulusTable, paradigm: Paradigm) -> None:
        markers, rng = list(table.stimuli), np.random.default_rng([3, paradigm.seed])
        if (total := len(markers) * paradigm.repetitions) > MAX_TRIALS:
            raise UserError(f"{total:,} trials are more than the limit of {MAX_TRIALS:,}. Lower --repetitions.")
        turns = {marker: rng.permutation(len(table.stimuli[marker].pictures)) for marker in markers}
        shown: Counter[str] = Counter()
        self._paradigm = paradigm
        self.order: list[Showing] = []
        each = -(-_SMALLEST_BLOCK // len(markers))
        for done in range(0, paradigm.repetitions, each):
            for index in rng.permutation(len(markers) * min(each, paradigm.repetitions - done)):
                marker = markers[index % len(markers)]
                picture = table.stimuli[marker].pictures[turns[marker][shown[marker] % len(turns[marker])]]
                self.order.append(Showing(len(self.order), marker, picture))
                shown[marker] += 1

    def sequence(self, position: int, settled: Container[str]) -> list[Showing]:
        """The next pictures from `position` on that are not settled. A target is added, and replaces none."""
        showings: list[Showing] = []
        for index in range(position, len(self.order)):
            if len(showings) == self._paradigm.sequence:
                break
            if self.order[index].marker not in settled:
                showings.append(self.order[index])
        rng = np.random.default_rng([4, self._paradigm.seed, position])
        if showings and rng.random() < self._paradigm.targets:
            showings.insert(int(rng.integers(len(showings))), TARGET)
        return showings

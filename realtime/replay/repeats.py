"""Finds recordings that repeat another's EEG, or the EEG that the model was trained on. Either flatters accuracy."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from realtime.decoding.inputs import Finished
from realtime.decoding.intake import Intake
from realtime.epochs.copies import originals, recognised, sketch
from realtime.epochs.outcomes import Epoch
from realtime.epochs.spec import EpochSpec
from realtime.errors import listing
from realtime.messages import muted
from realtime.models.model import Model
from realtime.replay.sources import Source

# A copy in a coarser format may differ in which trials pass as clean.
_WHOLE_SHARE = 0.9


@dataclass(frozen=True)
class Repeat:
    """`count` of the `trials` of the source with this `number` came before, most of them in `original`."""

    number: int
    path: Path
    original: Path
    count: int
    trials: int

    @property
    def whole(self) -> bool:
        return self.count >= _WHOLE_SHARE * self.trials

    def __str__(self) -> str:
        if self.path == self.original:
            return f"{self.path} is given twice."
        return f"{self.count} of the {self.trials} trials of {self.path} repeat the EEG of {self.original}."


@dataclass(frozen=True)
class Repeats:
    """Those `among` the recordings, and the count of trials that the model was `trained_on`."""

    among: tuple[Repeat, ...] = ()
    trained_on: int = 0

    @property
    def training_notes(self) -> tuple[str, ...]:
        note = f"The model was trained on {self.trained_on} or more of these very trials, so this is no test of it."
        return (f"{note} Test it on other recordings.",) if self.trained_on else ()


def find_repeats(sources: Sequence[Source], model: Model, keys: Set[str] | None) -> Repeats:
    if len(sources) < 2 and model.sketches is None:
        return Repeats()
    spec = model.manifest.spec
    with muted():  # the Pipeline says the same when it gets there
        trials = [(n, e.marker, sketch(e.data[None])[0]) for n, s in enumerate(sources) for e in _epochs(s, spec, keys)]
    if not trials:
        return Repeats()
    owner, markers, sketches = map(np.array, zip(*trials, strict=True))
    first_owner, repeats = owner[originals(sketches, markers)] if len(sources) > 1 else owner, []
    for number in np.unique(owner[first_owner < owner]).tolist():
        earlier = first_owner[(owner == number) & (first_owner < number)]
        path, original = (sources[n].recordings[0].path for n in (number, int(np.bincount(earlier).argmax())))
        repeats.append(Repeat(number, path, original, len(earlier), int((owner == number).sum())))
    if model.sketches is None:
        return Repeats(tuple(repeats))
    return Repeats(tuple(repeats), int(recognised(sketches[first_owner == owner], model.sketches).sum()))


def namesake_notes(paths: Sequence[Path], model: Model) -> tuple[str, ...]:
    """A model with no sketches knows its recordings only by name."""
    names = model.manifest.provenance.recordings if model.sketches is None else ()
    used = [path.name for path in paths if path.name in names]
    return (f"The model was trained on files named {listing(used)}, so this may be no test.",) if used else ()


def _epochs(source: Source, spec: EpochSpec, keys: Set[str] | None) -> Iterator[Epoch]:
    intake = Intake(spec, keys)
    for item in chain(source.inputs(lambda: 0), [Finished()]):
        yield from (outcome for outcome in intake.push(item) if isinstance(outcome, Epoch))

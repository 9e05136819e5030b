"""From a stream's channels to a model's: matching, units, reference and interpolation."""

import logging
import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from realtime.eeg.channels import electrode_key, electrode_name, is_electrode
from realtime.eeg.rig import Rig
from realtime.eeg.stream import StreamDescription
from realtime.eeg.units import microvolts_per
from realtime.epochs.interpolation import STIFF, SUPPLE, covers, electrode_positions, spline_weights, unit_vectors
from realtime.epochs.spec import EpochSpec
from realtime.errors import UserError, listing
from realtime.messages import logger

log = logger(__name__)

MAX_INTERPOLATED_SHARE = 0.15
AVERAGE = "average"
_FEWEST_SOURCES = 8
_LEAST_SOURCE_SHARE = 0.25
_DENSE_CAP = 64
# Mastoids and earlobes have no place in the 10-05 system. These are the nearest electrodes that have one.
_BY_THE_EARS = {"m1": "TP9", "a1": "TP9", "m2": "TP10", "a2": "TP10"}


class Montage:
    """The electrodes that are read or estimated (`names`), beginning with the model's channels.

    Then comes the model's reference, if it is to be subtracted. On another cap, which is one that lacks more than a
    few of these, all of the cap's other electrodes follow as sources for the interpolation.

    `columns` are the stream's channels to read, and `slots` their places in `names`. The rest are `absent`,
    but for the stream's own reference, which is zero by definition. `notes` say in sentences what is done.
    The operator may rule out further slots during a session, and those are `marked`. So are the channels that were
    bad from the start, if the cap cannot interpolate them and has enough others.
    """

    def __init__(self, spec: EpochSpec, stream: StreamDescription, rig: Rig) -> None:
        spec = _with_usable_reference(spec, stream)
        self._n_channels = len(spec.channels)
        self._columns = _columns_by_key(stream)
        self._own = electrode_key(stream.reference or "")
        self._average = electrode_key(spec.reference or "") == AVERAGE
        self._marked = {electrode_key(name) for name in (*rig.bad, *(c.label for c in stream.channels if c.bad))}
        self.limit = int(MAX_INTERPOLATED_SHARE * self._n_channels)
        self.notes: list[str] = []
        self.names = list(spec.channels)
        self.marked: frozenset[int] = frozenset()
        self._other_cap, self._always_marked = False, set[str]()
        self._reference_slots = self._add_reference(spec, stream)
        self._match()

        if unknown := [name for name in rig.bad if electrode_key(name) not in {*self._columns, *self._keys}]:
            raise UserError(f"--bad names {listing(unknown)}, which '{stream.name}' does not have.")
        if twice := [key for key in self._keys if len(self._columns.get(key, ())) > 1]:
            labels = listing(stream.channels[column].label for column in self._columns[twice[0]])
            raise UserError(f"'{stream.name}' has one electrode twice ({labels}). Rename with --montage.")
        # Positions load now, so that a fault in mid-session does not wait for them.
        self._positions = electrode_positions() if self.limit or self.absent else {}
        lacks_reference = any(slot >= self._n_channels for slot in self.absent)
        if lacks_reference or not self._can_interpolate(self.absent):
            needed, unusable = len(self.names), {self._keys[slot] for slot in self.absent}
            only_bad = unusable <= self._marked.intersection(self._columns) and len(unusable) <= len(self.slots)
            self._other_cap = True
            self.names += [name for name in self._sources(stream) if electrode_key(name) not in self._keys]
            self._match()
            if only_bad and not self._can_interpolate(self.absent):
                self._do_without_bad(self.names[:needed], stream)
        self.can_interpolate = lru_cache(maxsize=32)(self._can_interpolate)
        self.matrix = lru_cache(maxsize=32)(self._matrix)
        self._require_enough(stream)
        self.gains = _microvolt_gains(stream, self.columns, rig.unit)

    def mark(self, electrodes: Iterable[str]) -> None:
        """These take the place of all that were marked before. One that is not read anyway changes nothing."""
        keys = self._always_marked.union(map(electrode_key, electrodes))
        self.marked = frozenset(slot for slot in self.slots if self._keys[slot] in keys)
        if self.marked:
            self._positions = electrode_positions()

    @property
    def fewest_unmarked(self) -> int:
        return math.ceil(len(self.slots) / 2)

    @property
    def has_enough(self) -> bool:
        return len(self.slots) - len(self.marked) >= self.fewest_unmarked

    def can_do_without(self, faulty: frozenset[int]) -> bool:
        """Whether a trial can be used with these slots at fault. The marked ones do not count against it."""
        return self.can_interpolate(self.absent | (faulty - self.marked))

    def _do_without_bad(self, names: list[str], stream: StreamDescription) -> None:
        self.names, self._other_cap, self._always_marked, self._marked = names, False, self._marked, set()
        self._match()
        self.mark(())
        bad = listing(self.names[slot] for slot in sorted(self.marked))
        self._say(logging.WARNING, f"Marked bad in '{stream.name}', so the other electrodes stand in for: {bad}.")

    def _left_out(self, bad: frozenset[int]) -> frozenset[int]:
        """Those of the `bad` slots that no spline can estimate: their place is unknown, or too few others remain."""
        if len(bad) > self.limit and len(self._good(bad)) < _FEWEST_SOURCES:
            return bad
        return frozenset(slot for slot in bad if self._keys[slot] not in self._positions or not self._good(bad))

    def _match(self) -> None:
        self._keys = [electrode_key(name) for name in self.names]
        usable = set(self._columns) - self._marked - {self._own}
        self.slots = [slot for slot, key in enumerate(self._keys) if key in usable]
        self.columns = [self._columns[self._keys[slot]][0] for slot in self.slots]
        self.absent = frozenset(slot for slot, key in enumerate(self._keys) if key not in usable and key != self._own)

    def _sources(self, stream: StreamDescription) -> list[str]:
        """The cap's sound electrodes whose place is known. Its reference is one of them."""
        names = {electrode_key(c.label): electrode_name(c.label) for c in stream.channels if is_electrode(c)}
        names = {key: name for key, name in names.items() if key not in self._marked and len(self._columns[key]) == 1}
        names[self._own] = stream.reference or ""
        return [name for key, name in names.items() if key in electrode_positions()]

    def _can_interpolate(self, bad: frozenset[int]) -> bool:
        placed = [key in self._positions for key in self._keys]
        if not (bad and all(placed[slot] for slot in bad)):
            return not bad
        if not self._other_cap:
            return len(bad) <= self.limit and sum(placed) >= len(placed) / 2
        good = self._good(bad)
        needed = [slot for slot in sorted(bad) if slot < self._n_channels or slot in self._reference_slots]
        few_faults = len(bad - self.absent) <= MAX_INTERPOLATED_SHARE * len(self.slots)
        enough = len(good) >= self._fewest_sources
        return few_faults and enough and covers(self._places(good), self._places(needed), self.limit)

    @property
    def _fewest_sources(self) -> int:
        return max(_FEWEST_SOURCES, math.ceil(_LEAST_SOURCE_SHARE * min(self._n_channels, _DENSE_CAP)))

    def _good(self, bad: frozenset[int]) -> list[int]:
        return [slot for slot, key in enumerate(self._keys) if slot not in bad and key in self._positions]

    def _places(self, slots: list[int]) -> np.ndarray:
        return unit_vectors(self._keys[slot] for slot in slots)

    def _matrix(self, bad: frozenset[int]) -> np.ndarray | None:
        """The (model channels × names) matrix that interpolates and re-references; None if it is the identity."""
        if not (bad or self._average or self._reference_slots):
            return None
        matrix = np.eye(len(self.names))
        left_out = self._left_out(bad)
        if estimated := sorted(bad - left_out):
            good, spline = self._good(bad), SUPPLE if self._other_cap else STIFF
            matrix[estimated] = spline_weights(self._places(good), self._places(estimated), spline) @ matrix[good]
        if left_out:
            # The mean adds nothing of its own. Unlike zeros, it leaves the channel a spread to fit gains to.
            matrix[sorted(left_out)] = matrix[[slot for slot in self.slots if slot not in bad]].mean(axis=0)
        if self._average or self._reference_slots:
            matrix = matrix - matrix[self._reference_slots or slice(self._n_channels)].mean(axis=0)
        return matrix[: self._n_channels].astype(np.float32)

    def _add_reference(self, spec: EpochSpec, stream: StreamDescription) -> list[int]:
        """Extend `names` by the model's reference electrodes, and give their slots."""
        wanted, found = ({electrode_key(n) for n in (r or "").split("+")} for r in (spec.reference, stream.reference))
        if spec.reference is None or wanted == found:
            return []
        if self._average:
            self._say(logging.INFO, f"'{stream.name}' is re-referenced to the average of the model's channels.")
            return []
        available = {*self._columns, self._own}
        names = spec.reference.split("+")
        if stream.reference and not wanted <= available:
            names = [n if electrode_key(n) in available else _BY_THE_EARS.get(electrode_key(n), n) for n in names]
        electrodes = {electrode_key(name): name for name in names}
        if not self._can_supply([key for key in electrodes if key not in available], stream):
            has = f"is referenced to {stream.reference}" if stream.reference else "does not name its reference"
            self._say(
                logging.WARNING,
                f"The model expects the reference {spec.reference}. '{stream.name}' {has} and has no such channel, "
                f"so it is used as it is. If it is referenced to {spec.reference} already, say --reference "
                f"{spec.reference}." + ("" if stream.reference else " If not, name its own reference that way."),
            )
            return []
        self._say(logging.INFO, f"'{stream.name}' is re-referenced to {'+'.join(names)} for the model.")
        keys = [electrode_key(name) for name in self.names]
        self.names += [name for key, name in electrodes.items() if key not in keys]
        return [slot for slot, name in enumerate(self.names) if electrode_key(name) in electrodes]

    def _can_supply(self, lacking: list[str], stream: StreamDescription) -> bool:
        """Whether lacking reference electrodes can be interpolated. Its error would reach every channel.

        A stream that names no reference most likely lacks the electrode because that is its reference.
        """
        if not (lacking and stream.reference and set(lacking) <= set(electrode_positions())):
            return not lacking
        sources = unit_vectors(map(electrode_key, self._sources(stream)))
        return len(sources) >= self._fewest_sources and covers(sources, unit_vectors(lacking), 0)

    def _require_enough(self, stream: StreamDescription) -> None:
        missing = [self.names[slot] for slot in sorted(self.absent)]
        names, good = listing(missing, most=_DENSE_CAP), self._good(self.absent)
        if not self.can_interpolate(self.absent):
            if unplaced := [name for name in missing if electrode_key(name) not in self._positions]:
                why = f"Only electrodes with 10-05 names can be interpolated, unlike {listing(unplaced)}"
            elif len(good) < self._fewest_sources:
                why = f"Interpolation needs {self._fewest_sources} electrodes with 10-05 names, and has {len(good)}"
            else:
                why = "They lie too far from the cap's electrodes, or too many lie past its edge, to be interpolated"
            has = listing(channel.label for channel in stream.channels if is_electrode(channel))
            has = has or f"none; its channels are {listing(channel.label for channel in stream.channels)}"
            raise UserError(
                f"'{stream.name}' is missing {len(self.absent)} of the model's {self._n_channels} channels: "
                f"{names}. {why}. Its electrodes are {has}. If they go by other names, map them with --montage."
            )
        if missing:
            how = f"interpolated from its {len(good)} electrodes" if self._other_cap else "interpolated"
            self._say(logging.WARNING, f"Missing or marked bad in '{stream.name}', and {how}: {names}.")

    def _say(self, level: int, note: str) -> None:
        self.notes.append(note)
        log.log(level, "%s", note)


def _with_usable_reference(spec: EpochSpec, stream: StreamDescription) -> EpochSpec:
    """A reference that the amplifier leaves to be subtracted serves if the model names none that the stream has."""
    present = {*_columns_by_key(stream), AVERAGE}
    for reference in (spec.reference, stream.to_subtract) if stream.to_subtract else ():
        if reference and {electrode_key(name) for name in reference.split("+")} <= present:
            if spec.reference not in (None, reference):
                log.warning(
                    "'%s' lacks the model's reference, %s, so %s is subtracted.", stream.name, spec.reference, reference
                )
            return spec.model_copy(update={"reference": reference})
    return spec


def _columns_by_key(stream: StreamDescription) -> dict[str, list[int]]:
    columns: dict[str, list[int]] = {}
    for column, channel in enumerate(stream.channels):
        columns.setdefault(electrode_key(channel.label), []).append(column)
    return columns


def _microvolt_gains(stream: StreamDescription, columns: list[int], unit: str | None) -> np.ndarray:
    channels = [stream.channels[column] for column in columns]
    if unit is None and not all(channel.unit for channel in channels):
        log.warning("'%s' declares no unit. Microvolts are assumed; set --unit if that is wrong.", stream.name)
    gains = []
    for channel in channels:
        gain = microvolts_per(unit or channel.unit or "uV")
        if gain is None and channel.scale != 1 and channel.unit.casefold() in {"count", "counts"}:
            gain = 1.0
        if gain is None:
            raise UserError(
                f"The unit '{unit or channel.unit}' of {channel.label} in '{stream.name}' is not a voltage. "
                "Set --unit to V, mV, uV, nV, or the size of one count, such as 0.1uV."
            )
        gains.append(gain * (channel.scale if unit is None else 1.0))
    return np.array(gains, np.float32)

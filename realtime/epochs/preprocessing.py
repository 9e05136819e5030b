"""Turns a cut into an epoch, or says what is wrong with it."""

from functools import partial

import numpy as np

from realtime.blas import one_thread
from realtime.epochs.filtering import EpochFilter
from realtime.epochs.montage import Montage
from realtime.epochs.outcomes import Cut, Epoch, Refusal, Status
from realtime.epochs.spec import EpochSpec
from realtime.errors import listing

_STUCK_S = 0.1
# An amplifier's own noise stays below this. EEG does not, even close to the reference.
_DEAD_UV = 0.5
_DEAD_SHARE = 0.1
_LARGEST_VALUE = 1e12
# A blink touches several overlapping epochs. An electrode that is loud in this many in a row is faulty.
_LOUD_EPOCHS = 10


class Preprocessor:
    """With a `wide` filter, it also tells each accepted cut's surround how to become a wide epoch."""

    def __init__(
        self, spec: EpochSpec, montage: Montage, sfreq: float, wide: EpochFilter | None = None, *, ahead: bool = False
    ) -> None:
        self._make_filter = partial(EpochFilter, spec, sfreq, ahead=ahead)
        self.filter, self._wide = self._make_filter(), wide
        self._montage = montage
        self.last_accepted: Cut | None = None
        self._reject_uv = spec.reject_uv
        self._stuck_samples = round(_STUCK_S * sfreq)
        self._slots = np.array(montage.slots, int)
        self._loud_streaks = np.zeros(len(spec.channels), int)

    def move_grid(self, early_s: float) -> None:
        self.filter = self._make_filter(early_s)

    @one_thread()
    def __call__(self, cut: Cut) -> Epoch | Refusal:
        marked = self._montage.marked
        if not self._montage.has_enough:
            return self._refuse(cut, Status.REJECTED, "too many electrodes are marked bad", marked)
        not_finite, stuck = self._faults(cut.samples[cut.real])
        bad, stuck = self._montage.absent | marked | not_finite | stuck, stuck - marked
        if not self._montage.can_do_without(bad):
            if not_finite - marked:
                return self._refuse(cut, Status.DROPPED, "samples are not numbers", not_finite - marked)
            return self._refuse(cut, Status.REJECTED, "flat or railing channels", stuck)

        samples = np.where(np.isin(self._slots, list(bad)), 0, cut.samples) if not_finite else cut.samples
        signals = self._microvolts(self.filter(samples))
        dead = self._dead(samples[cut.real], signals) - bad
        if dead and not self._montage.can_do_without(bad := bad | dead):
            return self._refuse_dead(cut, signals, stuck | dead)
        data, peaks_uv = self._project(signals, bad)

        if not bad and peaks_uv.max() <= self._reject_uv:
            self._loud_streaks[:] = 0
            return self._accept(cut, data, bad)
        self._loud_streaks = np.where(peaks_uv > self._reject_uv, self._loud_streaks + 1, 0)
        faulty = _indices(self._loud_streaks >= _LOUD_EPOCHS)
        if faulty and self._montage.can_do_without(bad | faulty):
            bad |= faulty
            data, peaks_uv = self._project(signals, bad)
        if loud := _indices(~(peaks_uv <= self._reject_uv)):
            hint = "; is --unit right?" if peaks_uv.min() > 100 * self._reject_uv else ""
            return self._refuse(cut, Status.REJECTED, f"amplitude over {self._reject_uv:g} µV", loud, hint)
        return self._accept(cut, data, bad)

    @one_thread()
    def preview(self, cut: Cut) -> np.ndarray | None:
        """The epoch that a sound cut would give. Nothing is noted."""
        if not np.abs(cut.samples).max() < _LARGEST_VALUE:
            return None
        unused = self._montage.absent | self._montage.marked
        return self._project(self._microvolts(self.filter(cut.samples)), unused)[0]

    def _accept(self, cut: Cut, data: np.ndarray, bad: frozenset[int]) -> Epoch:
        if cut.surround is not None:
            cut.surround.convert = partial(self._widen, bad)
        self.last_accepted, interpolated = cut, tuple(self._montage.names[slot] for slot in sorted(bad))
        return Epoch(cut.onset_s, cut.marker, data, interpolated, cut.surround)

    @one_thread()
    def _widen(self, bad: frozenset[int], samples: np.ndarray) -> np.ndarray:
        """Values in the margins that are no usable numbers give way to the channel's median."""
        assert self._wide is not None
        if not (usable := np.abs(samples) < _LARGEST_VALUE).all():
            samples = np.where(usable, samples, np.ma.median(np.ma.array(samples, mask=~usable), axis=0).filled(0))
        return self._project(self._microvolts(self._wide(samples)), bad)[0]

    def _microvolts(self, filtered: np.ndarray) -> np.ndarray:
        """One row for each of the montage's electrodes."""
        signals = np.zeros((len(self._montage.names), filtered.shape[1]), np.float32)
        signals[self._slots] = filtered * self._montage.gains[:, None]
        return signals

    def _faults(self, samples: np.ndarray) -> tuple[frozenset[int], frozenset[int]]:
        """The slots with values that are no usable numbers, and those that hold one value for a while."""
        length = min(self._stuck_samples, len(samples))
        blocks = samples[len(samples) % length :].reshape(-1, length, samples.shape[1])
        if -_LARGEST_VALUE < samples.min() <= samples.max() < _LARGEST_VALUE and (blocks[:, 0] != blocks[:, -1]).all():
            return frozenset(), frozenset()
        stuck = (blocks == blocks[:, :1]).all(axis=1).any(axis=0)
        finite = np.abs(samples).max(axis=0) < _LARGEST_VALUE
        return frozenset(self._slots[~finite].tolist()), frozenset(self._slots[stuck].tolist())

    def _dead(self, samples: np.ndarray, signals: np.ndarray) -> frozenset[int]:
        """The slots with next to no signal. Drift or mains may hide that until they are filtered out."""
        power = np.einsum("st,st->s", signals, signals)[self._slots] / signals.shape[1]
        if not len(quiet := np.flatnonzero(power < _DEAD_UV**2)):
            return frozenset()
        spread_uv = samples[:, quiet].std(axis=0, dtype=np.float64) * np.abs(self._montage.gains[quiet])
        dead = (spread_uv < _DEAD_UV) | (power[quiet] < _DEAD_SHARE**2 * np.quantile(power, 0.75))
        return frozenset(self._slots[quiet[dead]].tolist())

    def _refuse_dead(self, cut: Cut, signals: np.ndarray, slots: frozenset[int]) -> Refusal:
        if len(slots | self._montage.marked) == len(self._slots):
            reason = f"signal too small for EEG: it peaks at {np.abs(signals).max():.1g} µV; is --unit right?"
            return Refusal(cut.onset_s, cut.marker, Status.REJECTED, reason)
        return self._refuse(cut, Status.REJECTED, "flat or railing channels", slots)

    def _project(self, signals: np.ndarray, bad: frozenset[int]) -> tuple[np.ndarray, np.ndarray]:
        matrix = self._montage.matrix(bad)
        data = signals if matrix is None else matrix @ signals
        return data, np.abs(data).max(axis=1)

    def _refuse(self, cut: Cut, status: Status, cause: str, slots: frozenset[int], hint: str = "") -> Refusal:
        names = listing((self._montage.names[slot] for slot in sorted(slots)), most=5)
        return Refusal(cut.onset_s, cut.marker, status, f"{cause}: {names}{hint}")


def _indices(mask: np.ndarray) -> frozenset[int]:
    return frozenset(np.flatnonzero(mask).tolist())

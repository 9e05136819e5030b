"""Notices a step in gain or a re-seated electrode while trials arrive, and undoes it."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from realtime.errors import listing
from realtime.person.spread import robust_sd, shrink_to_common

_LEVEL_SAMPLES = 64
_FIRST_TRIALS = 15
_USUAL_TRIALS = 150
_UPDATE_EVERY = 10
_SETTLING_TRIALS = 50
_FEWEST_TO_ESTIMATE = 3
# The rest are natural logarithms of amplitude ratios. Rows are for rises, then falls; columns for one channel, then
# for all together. Artifacts only add to the signal, so a rise needs more evidence than a fall.
_SLACK = np.array([[0.45, 0.25], [0.45, 0.25]])
_ALARM = np.array([[8.0, 8.0], [4.0, 3.0]])
_MOST_PER_TRIAL = 1.0
_LARGEST_STEP = np.log(200)
_SMALLEST_STEP = 0.2
_NEARLY_ALL = 0.6
# A channel that was this much larger than the quiet ones, and has fallen by so much, was loose and has been mended.
_LOOSE, _MENDED = np.log(6), np.log(3)
_SIGNS = np.array([[1.0], [-1.0]])


@dataclass(frozen=True)
class GainStep:
    """`channels` became about `factor` times as large, in the last `trials_ago` trials, counting the latest.

    Multiplying those trials by `correction` (one number per channel) puts them back on the earlier level, if they
    were scaled by the factors from before the step.
    """

    channels: tuple[str, ...]
    factor: float
    trials_ago: int
    correction: np.ndarray
    message: str


class GainWatch:
    """Multiplying an epoch's channels by `factors` puts it on the level of the first trials.

    A gain scales the signal and its sample-to-sample changes alike, whereas a blink mostly raises the first and
    muscle the second. What both have in common is summed over trials (a CUSUM test) until it is beyond doubt.
    The first estimate of a step rests on few trials, so the factors are refined for a while after it.
    """

    def __init__(self, channels: Sequence[str]) -> None:
        self._names = tuple(channels)
        count = len(channels)
        self.factors = np.ones(count, np.float32)
        self._log_gains = np.zeros(count)
        self._levels: deque[np.ndarray] = deque(maxlen=_USUAL_TRIALS)
        self._usual = self._usual_sd = np.zeros((2, count))
        self._pushed = 0
        # The last column is for all channels together.
        self._evidence = np.zeros((2, count + 1))
        self._lasted = np.zeros((2, count + 1), int)
        self._slack, self._alarm = (np.repeat(values, (count, 1), axis=1) for values in (_SLACK, _ALARM))
        self._settling = np.zeros(count, bool)
        self._since_step: list[np.ndarray] = []

    def push(self, epoch: np.ndarray) -> GainStep | None:
        """Take in each (channels × time) epoch as it was recorded, also one that is rejected."""
        level = _log_levels(epoch)
        self._pushed += 1
        if self._pushed > _FIRST_TRIALS:
            # A dead channel or a change of unit is no gain to undo.
            level = np.where(np.abs(level - self._usual) < _LARGEST_STEP, level, self._usual + self._log_gains)
        self._levels.append(level - self._log_gains)
        if self._pushed <= _FIRST_TRIALS:
            self._learn_usual(self._pushed == _FIRST_TRIALS)
            return None
        self._weigh(self._levels[-1] - self._usual)
        if (self._evidence >= self._alarm).any():
            return self._step()
        if self._since_step:
            self._settle(level)
        else:
            self._learn_usual(self._pushed % _UPDATE_EVERY == 0)
        return None

    def _learn_usual(self, due: bool) -> None:
        """Trials that may be the start of a step stay out, as long as enough remain."""
        if due:
            levels = np.array(self._levels)[: max(len(self._levels) - self._lasted.max(), _FIRST_TRIALS)]
            self._usual = _middle(levels)
            self._usual_sd = robust_sd((levels - self._usual).transpose(1, 2, 0))

    def _weigh(self, change: np.ndarray) -> None:
        change = np.column_stack([change, _middle(change.T)])
        agreed = _SIGNS * change.mean(axis=0) - np.abs(change[0] - change[1])
        self._evidence = np.maximum(self._evidence + np.minimum(agreed - self._slack, _MOST_PER_TRIAL), 0)
        self._lasted = np.where(self._evidence > 0, self._lasted + 1, 0)

    def _step(self) -> GainStep | None:
        row, column = np.unravel_index(np.argmax(self._evidence / self._alarm), self._evidence.shape)
        trials = min(int(self._lasted[row, column]), len(self._levels))
        # Epochs overlap, so the first ones hold both gains.
        recent = list(self._levels)[-max(trials // 2, _FEWEST_TO_ESTIMATE) :]
        change = _middle((np.array(recent) - self._usual).mean(axis=1))
        stepped = (self._evidence / self._alarm)[:, :-1].max(axis=0) > 0.5
        stepped |= _SIGNS[row] * change > max(np.abs(change).max() / 2, _SLACK[row, 1])
        stepped |= stepped.mean() > _NEARLY_ALL
        self._evidence[:, np.r_[stepped, True]] = 0
        stepped &= ~self._accept_mended(stepped & (change < -_MENDED), np.array(recent))
        if not stepped.any():
            return None
        before = self._log_gains
        self._since_step = [level + before for level in recent]
        self._settling |= stepped
        self._estimate()
        moved = self._log_gains - before
        for back in range(1, trials + 1):
            self._levels[-back] = self._levels[-back] - moved
        if np.abs(moved[stepped]).max() < _SMALLEST_STEP:
            return None
        names = tuple(name for name, hit in zip(self._names, stepped, strict=True) if hit)
        factor = float(np.exp(np.median(moved[stepped])))
        where = "all channels" if stepped.all() else listing(names)
        size = f"by a factor of about {factor:.2g}" if np.ptp(moved[stepped]) < 1 else "by different factors"
        message = f"The signal's size on {where} changed {size}, {trials} trials ago. It is scaled back."
        return GainStep(names, factor, trials, np.exp(-moved).astype(np.float32), message)

    def _accept_mended(self, fallen: np.ndarray, recent: np.ndarray) -> np.ndarray:
        """Scaling their EEG up to the level of their noise would spoil every trial. Their new level is the usual."""
        usual = self._usual.mean(axis=0)
        if (mended := fallen & (usual > np.quantile(usual, 0.25, method="lower") + _LOOSE)).any():
            level = _middle(recent)
            self._usual = np.where(mended, level, self._usual)
            self._levels = deque((np.where(mended, level, old) for old in self._levels), _USUAL_TRIALS)
        return mended

    def _settle(self, level: np.ndarray) -> None:
        self._since_step.append(level)
        self._estimate()
        if len(self._since_step) >= _SETTLING_TRIALS:
            self._since_step, self._settling[:] = [], False

    def _estimate(self) -> None:
        """Channels that stepped together most likely share one factor. One close to 1 means the step was undone."""
        change = _middle((np.array(self._since_step) - self._usual).mean(axis=1))[self._settling]
        chance_sd = self._usual_sd.mean() * np.sqrt(0.25 + 4 / len(self._since_step))
        change = shrink_to_common(change, chance_sd)
        self._log_gains = self._log_gains.copy()
        self._log_gains[self._settling] = np.where(np.abs(change) < _SMALLEST_STEP, 0, change)
        self.factors = np.exp(-self._log_gains).astype(np.float32)


def _log_levels(epoch: np.ndarray) -> np.ndarray:
    """(2 × channels): the median size of the samples, and of the steps between them."""
    every = -(-epoch.shape[1] // _LEVEL_SAMPLES)
    now, following = epoch[:, :-1:every], epoch[:, 1::every]
    sizes = np.abs([now - now.mean(axis=1, keepdims=True), following - now])
    sizes.sort(axis=2)
    return np.log(np.fmax(sizes[:, :, sizes.shape[2] // 2], np.finfo(np.float32).tiny))


def _middle(values: np.ndarray) -> np.ndarray:
    """The median along the first axis, several times faster than NumPy's on small arrays."""
    ordered = np.sort(values, axis=0)
    return (ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2

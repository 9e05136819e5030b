"""Follows one person through a session: it keeps their latest trials, and applies the fit that is in force."""

import math
from collections import deque
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from realtime.epochs.margins import Margins
from realtime.epochs.outcomes import Epoch
from realtime.epochs.spec import EpochSpec
from realtime.epochs.surround import Surround
from realtime.messages import logger
from realtime.person.channels import ChannelFit
from realtime.person.fit import Fitter, PersonFit, Stored
from realtime.person.gains import GainWatch
from realtime.person.mending import LoudWatch
from realtime.person.mvnn import mvnn_matrix, noise_covariance

log = logger(__name__)

FIT_TRIALS = 400
MOST_KEPT = 4000
_OVERLAPPING_TRIALS = 8
_MOST_KEPT_BYTES = 64_000_000


@dataclass(eq=False)
class Kept:
    """One trial. `data` is its epoch as it was cut, `cut_at_ms` late, and is let go once the trial has its record.

    The marker is only ever compared with other markers. A trial near a step in gain may hold both gains, so it is
    not `steady` and enters no fit. Once later trials get a fit of their own, it keeps the one that it had.
    """

    number: int
    onset_s: float
    marker: str
    data: np.ndarray | None
    cut_at_ms: float
    surround: Surround | None
    factors: np.ndarray
    faulty: tuple[str, ...] = ()
    ranked: bool = False
    steady: bool = True
    own: PersonFit | None = None

    def stored(self) -> Stored:
        assert self.surround is not None
        return Stored(self.number, self.onset_s, self.surround.wide, self.factors, self.faulty, self.surround.clipped)


@dataclass(frozen=True)
class Corrected:
    """`epoch_uv` is free of blinks but on the person's own scale. `inputs` is what the encoder takes."""

    epoch_uv: np.ndarray
    inputs: np.ndarray


@dataclass(frozen=True)
class Correction:
    """A fit, with the `factors` that undo steps in gain and the `faulty` electrodes, as they were at one trial."""

    fit: PersonFit
    factors: np.ndarray
    faulty: tuple[str, ...]
    reject_uv: float | None

    def __call__(self, data: np.ndarray) -> Corrected | str:
        """An epoch under it, or why that is rejected."""
        corrected = self.fit.corrected(data * self.factors[:, None], self.faulty)
        reason = self.fit.channels.refusal(corrected, self.reject_uv, self.factors)
        return reason or Corrected(corrected / self.fit.channels.gains[:, None], self.fit.inputs(corrected))


class Follower:
    """A model of format version 1 gives no `fitter`. Its epochs pass as they are, through MVNN if it needs that.

    `fit` is None while a calibration window waits for one. Fits use the trials from number `since` on.
    The EEG stream last started with trial number `restart`.
    """

    def __init__(self, spec: EpochSpec, fitter: Fitter | None, window: int) -> None:
        self._spec, self.fitter = spec, fitter
        self.fit: PersonFit | None = None
        self.latest = PersonFit(ChannelFit.neutral(spec))
        self._neutral, self._fit_trials = self.latest.channels, max(FIT_TRIALS, window)
        size = 4 * len(spec.channels) * Margins(spec).wide_spec.n_samples
        self.kept: deque[Kept] = deque(maxlen=max(min(_MOST_KEPT_BYTES // size, MOST_KEPT), 2 * self._fit_trials))
        self._gains, self._loud = GainWatch(spec.channels), LoudWatch(len(spec.channels))
        self.since = self.restart = self.gain_steps = 0
        self.has_forgotten = False

    @property
    def delay_ms(self) -> float:
        return self.latest.delay.ms

    def implausible(self, epoch: Epoch) -> str | None:
        """A wrong unit shows without a fit, so it need not wait for the window."""
        return None if self.fitter is None else self._neutral.refusal(epoch.data, math.inf)

    def take(self, number: int, epoch: Epoch) -> Kept:
        kept = Kept(number, epoch.onset_s, epoch.marker, epoch.data, self.delay_ms, epoch.surround, self._gains.factors)
        if self.fitter is not None:
            self.has_forgotten |= len(self.kept) == self.kept.maxlen
            self.kept.append(kept)
        return kept

    def watch_gains(self, data: np.ndarray) -> None:
        """Look for a step in gain in the latest trial, which need not wait for that to get its answer."""
        if self.fitter is not None and (step := self._gains.push(data)) is not None:
            log.warning("%s", step.message)
            self.gain_steps += 1
            for earlier in islice(reversed(self.kept), step.trials_ago):
                earlier.factors = earlier.factors * step.correction
            for earlier in islice(reversed(self.kept), step.trials_ago + _OVERLAPPING_TRIALS + 1):
                earlier.steady = False

    def foresee(self, data: np.ndarray) -> np.ndarray | None:
        """What the encoder would take of the next trial. Nothing is noted."""
        return None if isinstance(corrected := self.correction()(data), str) else corrected.inputs

    def correct(self, kept: Kept) -> Corrected | str:
        """The trial under the fit in force, or why it is rejected."""
        fit, data = self.fit, kept.data
        assert fit is not None and data is not None
        if self.fitter is None:
            return Corrected(data, fit.inputs(data))
        if kept.cut_at_ms != fit.delay.ms:
            data = Margins(self._spec).cut(kept.stored().wide, fit.delay.ms / 1000)
        kept.faulty = self._loud.push(data, fit.channels, self.fitter.reject_uv, kept.factors)
        return Correction(fit, kept.factors, kept.faulty, self.fitter.reject_uv)(data)

    def correction(self) -> Correction:
        """What holds after the latest trial."""
        faulty, reject_uv = self.kept[-1].faulty if self.kept else (), self.fitter.reject_uv if self.fitter else None
        return Correction(self.latest, self._gains.factors, faulty, reject_uv)

    def recent(self) -> dict[int, Stored]:
        """The trials for a fit by their numbers, rejected ones included."""
        latest = [kept for kept in islice(reversed(self.kept), self._fit_trials) if kept.number >= self.since][::-1]
        return {kept.number: kept.stored() for kept in [kept for kept in latest if kept.steady] or latest}

    def close_window(self) -> None:
        """A window that held no EEG must not spoil the fit of the trials that do."""
        if self.fitter is not None and not self.latest.channels.fitted:
            self.leave_behind(self.kept[-1].number + 1)

    def fit_window(self, window: list[Kept]) -> None:
        if self.fitter is not None:
            self.use(self.fitter.fit(list(self.recent().values()), self.latest, afresh=True))
            if not self.latest.channels.fitted:
                self._forget_gains()
        elif self._spec.whitened:
            mvnn = mvnn_matrix(noise_covariance(np.array([kept.data for kept in window])), self._spec)
            self.use(PersonFit(self._neutral, mvnn=mvnn))
        else:
            self.use(self.latest)

    def _forget_gains(self) -> None:
        """The trials so far hold no EEG. Once the cap is mended, its EEG must not be scaled to their level."""
        self._gains = GainWatch(self._spec.channels)
        for kept in self.kept:
            if kept.own is None:
                kept.factors = self._gains.factors

    def use(self, fit: PersonFit) -> None:
        """Put a fit in force, and say what is new about it."""
        old, self.fit, self.latest = self.latest, fit, fit
        for warning in fit.channels.warnings:
            if warning not in old.channels.warnings:
                log.warning("%s", warning)
        if fit.channels.blink_components > old.channels.blink_components:
            log.info("Blinks are removed by a spatial filter.")
        if fit.delay.ms != old.delay.ms:
            log.info("The response's delay is %.1f ms, and epochs are cut that much later.", fit.delay.ms)
        if fit.delay.uncertain and not old.delay.uncertain:
            log.warning("%s", fit.delay.note)

    def leave_behind(self, since: int) -> None:
        """Trials before this number enter no later fit, and keep the latest one as their own."""
        if since > self.since:
            self.since = since
            for kept in self.kept:
                kept.own = kept.own or (self.latest if kept.number < since else None)

    def start_again(self, number: int) -> None:
        """The trials from this number on form a new window. Until it is full they are cut at the latest delay."""
        self.leave_behind(number)
        self.fit = None

    def for_another_session(self) -> PersonFit:
        """The latest fit, for EEG whose steps in gain have not been undone."""
        channels, factors = self.latest.channels, self._gains.factors
        channels = replace(
            channels,
            gains=channels.gains * factors,
            blink_patterns=channels.blink_patterns / factors[:, None],
            blink_weights=channels.blink_weights * factors,
            limits_uv=channels.limits_uv / factors,
        )
        return replace(self.latest, channels=channels)

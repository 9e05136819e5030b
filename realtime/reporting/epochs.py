"""A session's trials, cut from its recordings again with EEG to spare on either side, and with no delay applied."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from scipy import signal

from realtime.decoding.inputs import Finished, Started
from realtime.decoding.intake import Intake
from realtime.eeg.rig import Rig
from realtime.epochs.outcomes import Epoch
from realtime.epochs.spec import EpochSpec, make_spec
from realtime.errors import UserError
from realtime.learning.blank import BAND_HZ, spec_for
from realtime.person.channels import LIMIT_SPREADS
from realtime.person.screening import faults
from realtime.person.spread import channel_spread
from realtime.recordings.epoched import Epoched
from realtime.replay.live_folder import LiveFolder
from realtime.replay.sources import Source, open_sources
from realtime.store.layout import recording_files
from realtime.store.session import SavedSession

BEFORE_S, AFTER_S = 0.6, 0.8
FEWEST_TRIALS = 20
_MOST_TRIALS, _MOST_VALUES = 4000, 16_000_000
# Epochs with more values than this are thinned, to no less than this rate.
_LARGE_EPOCH, _LEAST_SFREQ = 8000, 60
_CLIP_SPREADS = 5


@dataclass(frozen=True)
class Epochs:
    """`data_uv` is (trials × channels × times) of `spec`'s channels and band, at a `thinning`th of its rate.

    They are the first `cut` trials, less those with an artifact. `faults` names the channels that hold no EEG.
    """

    spec: EpochSpec
    thinning: int
    times_s: np.ndarray
    data_uv: np.ndarray
    markers: np.ndarray
    runs: np.ndarray
    onsets_s: np.ndarray
    spread_uv: np.ndarray
    faults: dict[str, str]
    cut: int
    complete: bool

    @property
    def sfreq(self) -> float:
        return self.spec.sfreq / self.thinning


def sources_of(session: SavedSession) -> list[Source]:
    """Its recordings, as far as they are still there. One that cannot be read is a UserError."""
    if recording_files(session.folder) or (spec := session.settings.spec) is None:
        return [LiveFolder(session, Rig(), None)]
    with warnings.catch_warnings(action="ignore"):  # the session has said that epochs were padded
        return open_sources(session.decoded_paths([]), spec, keys_of(session), session.settings.given_rig, None)


def keys_of(session: SavedSession) -> set[str] | None:
    return set(session.labels()) or None


def cut_epochs(session: SavedSession, sources: Sequence[Source]) -> Epochs:
    """Raises a UserError that says why there are none."""
    if not (recordings := [recording for source in sources for recording in source.recordings]):
        raise UserError("The session has no recording that can be read.")
    longest = max(recordings, key=lambda recording: len(recording.samples))
    spec = session.settings.spec or spec_for(longest.stream, longest.rig)
    if spec.whitened:
        spec = make_spec(spec.picks or spec.channels, spec.window_s, BAND_HZ, spec.reference)
    wide = _widened(spec, [recording.span_s for recording in recordings if isinstance(recording, Epoched)])
    thinning = max(int(spec.sfreq // _LEAST_SFREQ), 1) if math.prod(wide.input_shape) > _LARGE_EPOCH else 1
    times_s = (wide.window_s[0] + np.arange(wide.n_samples) / wide.sfreq)[::thinning]
    most = min(_MOST_TRIALS, _MOST_VALUES // (len(spec.channels) * len(times_s)))
    data, about = np.empty((most, len(spec.channels), len(times_s)), np.float32), list[tuple[str, int, float]]()
    for run, epoch in islice(_epochs(sources, wide, keys_of(session)), most):
        data[len(about)] = thinned(epoch.data, thinning)
        about.append((epoch.marker, run, epoch.onset_s))
    _require_enough(len(about))
    data, window = data[: len(about)], (times_s >= spec.window_s[0]) & (times_s < spec.window_s[1])
    if spec.lead_s < 0.5 and (before := (times_s >= -0.2) & (times_s < 0)).any():  # such a band lets drifts through
        data -= data[..., before].mean(axis=2, keepdims=True)
    spread_uv = channel_spread(inner := data[..., window])
    found = faults(inner, spec.model_copy(update={"sfreq": spec.sfreq / thinning}))
    levels_uv = np.maximum(spread_uv, np.quantile(spread_uv, 0.75))
    clean = (np.abs(inner, out=inner).max(axis=2) <= LIMIT_SPREADS * levels_uv).all(axis=1)
    _require_enough(int(clean.sum()))
    limits_uv = (_CLIP_SPREADS * levels_uv[:, None]).astype(np.float32)
    markers, runs, onsets_s = (np.array(column)[clean] for column in zip(*about, strict=True))
    return Epochs(
        spec=spec,
        thinning=thinning,
        times_s=times_s,
        data_uv=np.clip(data, -limits_uv, limits_uv, out=data)[clean],
        markers=markers,
        runs=runs,
        onsets_s=onsets_s,
        spread_uv=spread_uv,
        faults={spec.channels[row]: fault for fault, mask in found.items() for row in np.flatnonzero(mask)},
        cut=len(about),
        complete=len(about) < most,
    )


def thinned(signals: np.ndarray, thinning: int) -> np.ndarray:
    return signals if thinning == 1 else signal.resample_poly(signals, 1, thinning, axis=-1, padtype="edge")


def _widened(spec: EpochSpec, spans_s: list[tuple[float, float]]) -> EpochSpec:
    """By whole samples, and no further than epochs that came cut already, with these spans, reach."""
    start_s, stop_s = spec.window_s
    before_s = min([BEFORE_S, *(start_s - first_s for first_s, _ in spans_s)])
    after_s = min([AFTER_S, *(last_s - stop_s for _, last_s in spans_s)])
    before_s, after_s = (max(int(margin_s * spec.sfreq), 0) / spec.sfreq for margin_s in (before_s, after_s))
    return spec.model_copy(update={"window_s": (start_s - before_s, stop_s + after_s), "reject_uv": math.inf})


def _epochs(sources: Sequence[Source], spec: EpochSpec, keys: set[str] | None) -> Iterator[tuple[int, Epoch]]:
    """Each with the number of its stretch of EEG."""
    intake, run = Intake(spec, keys), 0
    for item in chain(*(source.inputs(lambda: 0) for source in sources), [Finished()]):
        yield from ((run, outcome) for outcome in intake.push(item) if isinstance(outcome, Epoch))
        run += isinstance(item, Started)


def _require_enough(count: int) -> None:
    if count < FEWEST_TRIALS:
        raise UserError(f"It takes {FEWEST_TRIALS} trials with usable EEG, and the session has {count}.")

"""Training trials from continuous recordings, cut by the signal path that runs live."""

import logging
import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from offline.datasets.sessions import controlled_session, recordings_in, session_outcomes
from offline.datasets.store import EpochStore
from offline.datasets.trials import Trials
from realtime.eeg.channels import electrode_key, electrode_name, is_electrode
from realtime.eeg.rig import Rig
from realtime.epochs.copies import originals, sketch
from realtime.epochs.onsets import MarkerFilter
from realtime.epochs.outcomes import Epoch, Refusal, cause
from realtime.epochs.path import SignalPath, require_fit
from realtime.epochs.spec import EpochSpec, make_spec
from realtime.errors import UserError, listing
from realtime.messages import logger
from realtime.person.mvnn import mvnn_matrix, noise_covariance
from realtime.progress import progress_bar
from realtime.recordings.data import Data, path_of, read_data
from realtime.recordings.epoched import Epoched
from realtime.recordings.recording import Recording
from realtime.replay.no_trials import no_trials_message
from realtime.stimuli.table import StimulusTable

log = logger(__name__)

DEFAULT_WINDOW_S = (0.0, 1.0)
_HIGHEST_BAND_SHARE = 0.4


@dataclass(frozen=True)
class SpecRequest:
    """What the user chose. The first recording settles the rest."""

    window_s: tuple[float, float] | None
    band_hz: tuple[float, float] | None
    default_band_hz: tuple[float, float]
    channels: tuple[str, ...] | None

    def settle(self, recording: Recording | Epoched) -> EpochSpec:
        stream = recording.rig.apply(recording.stream)
        own = electrode_key((reference := stream.reference or stream.to_subtract) or "")
        electrodes = [c.label for c in stream.channels if is_electrode(c) and electrode_key(c.label) != own]
        names = tuple(map(electrode_name, self.channels or electrodes))
        if not names:
            raise UserError(f"{recording.path} has no EEG channels. Name the ones to use with --channels.")
        present = {electrode_key(channel.label) for channel in stream.channels}
        if missing := [name for name in names if electrode_key(name) not in present]:
            raise UserError(
                f"{recording.path} is missing the channels {listing(missing)}. It has {listing(electrodes)}."
            )
        if len(set(map(electrode_key, names))) < len(names):
            raise UserError(f"An electrode is named twice among {listing(names)}. Use --channels or --montage.")
        low, high = self.default_band_hz
        band_hz = self.band_hz or (low, min(high, _HIGHEST_BAND_SHARE * stream.sfreq))
        return make_spec(names, self.window_s or _default_window_s(recording), band_hz, reference)


def _default_window_s(recording: Recording | Epoched) -> tuple[float, float]:
    """Epochs that are cut already give as much of it as they hold."""
    first_s, last_s = recording.span_s if isinstance(recording, Epoched) else DEFAULT_WINDOW_S
    return max(DEFAULT_WINDOW_S[0], math.ceil(100 * first_s) / 100), min(
        DEFAULT_WINDOW_S[1], math.floor(100 * last_s) / 100
    )


@dataclass(frozen=True)
class _Run:
    """What is kept of one stretch of a recording. `name` is its file's."""

    name: str
    spec: EpochSpec
    epochs: np.ndarray
    markers: list[str]
    onsets_s: list[float]
    simulated: bool


@dataclass(frozen=True)
class _Tally:
    """Markers that are not in the table, and the causes for which trials were refused."""

    ignored: Counter[str] = field(default_factory=Counter)
    refused: Counter[str] = field(default_factory=Counter)


def read_trials(data: list[Data], table: StimulusTable, rig: Rig, request: SpecRequest | EpochSpec) -> Trials:
    """One recording is open at a time. A trial that was given twice is kept once."""
    numbers = {marker: number for number, marker in enumerate(table.stimuli)}
    runs, tally = list[_Run](), _Tally()
    files = list(recordings_in(data, rig))
    for one, own_rig in progress_bar(iterable=files, total=len(files), desc="Reading", unit="file"):
        runs += _read_runs(one, own_rig, numbers, runs[0].spec if runs else request, tally)
    if not runs:
        raise UserError(_why_no_trials(table, tally))
    stimulus = np.array([numbers[marker] for run in runs for marker in run.markers])
    owner = np.repeat(np.arange(len(runs)), [len(run.markers) for run in runs])
    sketches = np.concatenate([sketch(run.epochs) for run in runs])
    kept = _first_given(runs, originals(sketches, stimulus), owner)
    parts = (run.epochs if (own := kept[owner == n]).all() else run.epochs[own] for n, run in enumerate(runs))
    return Trials(
        spec=runs[0].spec,
        epochs=EpochStore([_inputs(part, runs[0].spec) for part in parts if len(part)]),
        stimulus=stimulus[kept],
        run=owner[kept],
        onset_s=np.concatenate([run.onsets_s for run in runs])[kept],
        stimuli=list(table.stimuli.values()),
        sources=tuple(path_of(one).name for one in data),
        origin="simulated" if any(run.simulated for run in runs) else "real",
        sketches=sketches[kept],
    )


def _read_runs(
    data: Data, rig: Rig, keys: Collection[str], request: SpecRequest | EpochSpec, tally: _Tally
) -> list[_Run]:
    session = controlled_session(data, rig)
    if not (recordings := read_data(data, rig, keys) if session is None else session.recordings):
        return []
    spec = request if isinstance(request, EpochSpec) else request.settle(max(recordings, key=lambda r: len(r.samples)))
    if session is None:
        cut = ((r.path.name, _cut(r, spec, MarkerFilter(keys), tally)) for r in _fitting(recordings, spec))
    else:
        name = path_of(data).name
        cut = ((name, _kept(run, name, [], tally)) for run in session_outcomes(session, spec, keys))
    simulated = any(recording.stream.simulated for recording in recordings)
    return [
        _Run(name, spec, np.array([e.data for e in run]), [e.marker for e in run], [e.onset_s for e in run], simulated)
        for name, run in cut
        if run
    ]


def _fitting(stretches: Sequence[Recording | Epoched], spec: EpochSpec) -> list[Recording | Epoched]:
    """A stretch with other channels or too low a rate is left out, unless the file has no other."""
    fitting, faults = [], []
    for stretch in stretches:
        try:
            require_fit(spec, stretch.stream, stretch.rig)
            fitting.append(stretch)
        except UserError as fault:
            faults.append(f"{stretch.path.name}: {fault}")
    if not fitting:
        raise UserError(faults[0])
    for text in faults:
        log.warning("%s That stretch of it is left out.", text)
    return fitting


def _why_no_trials(table: StimulusTable, tally: _Tally) -> str:
    if not tally.refused:
        return no_trials_message(table.stimuli, tally.ignored)
    causes = listing(f"{reason} ({count}×)" for reason, count in tally.refused.most_common())
    return f"The recordings hold no usable trial. All with a marker from {table.path} were refused: {causes}."


def _first_given(runs: list[_Run], first: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """Which trials are no copy of an earlier one. A copy could validate what its original has trained."""
    copies = first < np.arange(len(first))
    for (run, earlier), count in Counter(zip(owner[copies], owner[first[copies]], strict=True)).items():
        log.warning(
            "%d trials of %s are left out, since they repeat the EEG of %s.", count, runs[run].name, runs[earlier].name
        )
    return ~copies


def _inputs(epochs: np.ndarray, spec: EpochSpec) -> np.ndarray:
    return mvnn_matrix(noise_covariance(epochs), spec) @ epochs if spec.whitened else epochs


def _cut(recording: Recording | Epoched, spec: EpochSpec, markers: MarkerFilter, tally: _Tally) -> list[Epoch]:
    if isinstance(recording, Epoched):
        recording.require_window(spec)
    path = SignalPath(spec, recording.stream, recording.rig, markers)
    outcomes = [outcome for item in recording.replay(1.0) for outcome in path.push(item)]
    outcomes += path.close("the recording ended")
    tally.ignored.update(markers.ignored)
    ignored = f"{markers.ignored.total()} markers not in the table ({listing(markers.ignored, most=4)})"
    return _kept(outcomes, recording.path.name, [ignored] if markers.ignored else [], tally)


def _kept(outcomes: list[Epoch | Refusal], name: str, notes: list[str], tally: _Tally) -> list[Epoch]:
    """The epochs. What became of the other trials goes to the log."""
    refusals = Counter(cause(outcome.reason) for outcome in outcomes if isinstance(outcome, Refusal))
    tally.refused.update(refusals)
    epochs = [outcome for outcome in outcomes if isinstance(outcome, Epoch)]
    counts = [f"{len(epochs)} trials", *(f"{count} refused ({reason})" for reason, count in refusals.items())]
    log.log(logging.INFO if epochs else logging.WARNING, "%s: %s.", name, ", ".join([*counts, *notes]))
    return epochs

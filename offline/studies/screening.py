"""Reads every run before any training, and leaves out those that cannot take part. It fits nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from offline.datasets.recordings import SpecRequest, read_trials
from offline.datasets.split import split_trials
from offline.datasets.store import EpochStore
from offline.datasets.trials import Trials
from offline.studies.procedure import Procedure
from offline.studies.runs import Run
from realtime.eeg.channels import electrode_key
from realtime.epochs.copies import originals, recognised, remembered
from realtime.epochs.spec import EpochSpec, make_spec
from realtime.errors import UserError, listing
from realtime.messages import logger, muted
from realtime.progress import progress_bar

log = logger(__name__)

_FEWEST_TRIALS = 10


@dataclass(frozen=True)
class Screened:
    """A run with its clean `trials`, but without their EEG."""

    run: Run
    trials: Trials

    @property
    def sketches(self) -> np.ndarray:
        assert self.trials.sketches is not None
        return self.trials.sketches


class Screening:
    """`notes` say what was left out or changed, and why."""

    def __init__(self, procedure: Procedure) -> None:
        self._procedure, self.notes = procedure, list[str]()

    def note(self, text: str) -> None:
        self.notes.append(text)
        log.warning("%s", text)

    def usable(self, runs: Sequence[Run]) -> list[Screened]:
        start, faults = self._procedure.start, list[tuple[Run, UserError]]()
        cutting, found = self._procedure.cutting if start is None else start.manifest.spec, []
        for run in progress_bar(iterable=runs, total=len(runs), desc="Checking", unit="run", leave=False):
            try:
                found.append(self._read(run, cutting))
            except UserError as fault:
                faults.append((run, fault))
        if not found:
            raise UserError(f"No recording can be used. {faults[0][0].name}: {faults[0][1]}")
        for run, problem in faults:
            self.note(f"{run.name} is left out. {problem}")
        return found

    def alike(self, pool: Sequence[Screened]) -> tuple[list[Screened], SpecRequest | None]:
        """The runs of one model's training and test, cut in one way, and what training must be told for that."""
        if self._procedure.start is not None:
            return list(pool), None
        pool, cutting = self._on_one_cap(pool), self._procedure.cutting
        specs = [one.trials.spec for one in pool]
        shared = set.intersection(*map(_electrodes, pool))
        channels = tuple(name for name in specs[0].channels if electrode_key(name) in shared)
        names = listing((one.run.name for one in pool), most=3)
        if not channels:
            raise UserError(f"No electrode is in all of {names}. Choose some with --channels, or use --montage.")
        if any(len(spec.channels) > len(channels) for spec in specs):
            self.note(f"{names} differ in their electrodes, so only the {len(channels)} that all have are used.")
        window_s, band_hz = _overlap([s.window_s for s in specs]), _overlap([s.band_hz for s in specs])
        if any(spec.band_hz != band_hz for spec in specs):
            self.note(f"{names} differ in their rates, so the band is fixed at {band_hz[0]:g} to {band_hz[1]:g} Hz.")
            cutting = replace(cutting, band_hz=band_hz)
        if any(spec.window_s != window_s for spec in specs):
            self.note(
                f"{names} differ in their epochs, so the window is fixed at {window_s[0]:g} to {window_s[1]:g} s."
            )
            cutting = replace(cutting, window_s=window_s)
        common, kept = make_spec(channels, window_s, band_hz, specs[0].reference), []
        for one in pool:
            try:
                kept.append(one if one.trials.spec == common else self._read(one.run, common))
            except UserError as fault:
                self.note(f"{one.run.name} is left out. {fault}")
        return kept, replace(cutting, channels=channels)

    def distinct(self, runs: Sequence[Screened]) -> list[Screened]:
        """Without those that repeat an earlier run's EEG, or the EEG that `start` was trained on."""
        left_out = set[int]()
        for spec in dict.fromkeys(one.trials.spec for one in runs):
            numbers = [number for number, one in enumerate(runs) if one.trials.spec == spec]
            left_out |= {numbers[copy] for copy in self._copies([runs[number] for number in numbers])}
        return [one for number, one in enumerate(runs) if number not in left_out]

    def can_train(self, runs: Sequence[Screened], held_out: str) -> bool:
        parts = [one.trials for one in runs]
        offsets = np.cumsum([0, *(part.run.max() + 1 for part in parts)])
        together = replace(
            parts[0],
            stimulus=np.concatenate([part.stimulus for part in parts]),
            run=np.concatenate([part.run + offset for part, offset in zip(parts, offsets, strict=False)]),
            onset_s=np.concatenate([part.onset_s for part in parts]),
        )
        try:
            split_trials(together, self._procedure.seed)
        except UserError as fault:
            self.note(f"No model can be trained without {held_out}, so that is not tested. {fault}")
            return False
        return True

    def _read(self, run: Run, cutting: SpecRequest | EpochSpec) -> Screened:
        with muted():  # training says the same when it gets there
            trials = read_trials([run.path], self._procedure.table, self._procedure.rig, cutting)
        if len(trials.run) < _FEWEST_TRIALS:
            raise UserError(f"It has only {len(trials.run)} clean trials, and a run needs {_FEWEST_TRIALS}.")
        return Screened(run, replace(trials, epochs=EpochStore([np.empty((0, *trials.epochs.shape))])))

    def _on_one_cap(self, pool: Sequence[Screened]) -> list[Screened]:
        """One small cap must not cost everyone else their electrodes."""
        wearers = Counter(cap for cap, _ in {(frozenset(_electrodes(one)), one.run.participant) for one in pool})
        uses = Counter(frozenset(_electrodes(one)) for one in pool)
        usual, kept = max(uses, key=lambda cap: (wearers[cap], uses[cap], -len(cap))), []
        for one in pool:
            if 2 * (count := len(usual & _electrodes(one))) >= len(usual):
                kept.append(one)
            else:
                self.note(
                    f"{one.run.name} is left out. It has only {count} of the usual {len(usual)} electrodes. "
                    "To keep it, name some that all have with --channels, or map its own with --montage."
                )
        return kept

    def _copies(self, runs: Sequence[Screened]) -> list[int]:
        owner = np.repeat(np.arange(len(runs)), [len(one.sketches) for one in runs])
        stimulus = np.concatenate([one.trials.stimulus for one in runs])
        first_owner = owner[originals(np.concatenate([one.sketches for one in runs]), stimulus)]
        start, copies = self._procedure.start, list[int]()
        # `originals` compares trials of one marker. A copy with other markers is found as a model would find it.
        known = {} if start is None or start.sketches is None else {"the model of --init": start.sketches}
        for number, one in enumerate(runs):
            earlier = first_owner[(owner == number) & (first_owner < number) & ~np.isin(first_owner, copies)]
            repeated = (name for name, rows in known.items() if recognised(one.sketches, rows).any())
            if original := runs[int(np.bincount(earlier).argmax())].run.name if len(earlier) else next(repeated, None):
                twice = original == one.run.name
                self.note(
                    f"{original} is given twice, and counts once."
                    if twice
                    else f"{one.run.name} is left out. It repeats EEG of {original}."
                )
                copies.append(number)
            else:
                known[one.run.name] = remembered(None, one.sketches)
        return copies


def _electrodes(one: Screened) -> set[str]:
    return set(map(electrode_key, one.trials.spec.channels))


def _overlap(spans: Sequence[tuple[float, float]]) -> tuple[float, float]:
    return max(low for low, _ in spans), min(high for _, high in spans)

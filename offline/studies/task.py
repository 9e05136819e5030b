"""One fold's work: train, decode the held-out runs with each method, and fit the baseline."""

import json
import shutil
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Self

from offline.datasets.recordings import read_trials
from offline.studies.baseline import Baseline
from offline.studies.plan import Fold
from offline.studies.procedure import BASELINE, HEADLINE, METHODS, Procedure
from offline.studies.runs import UNNAMED, digest_of
from offline.training.checkpoint import checkpoint_beside, state_beside
from realtime.calibration.settings import Method
from realtime.decoding.records import Trial
from realtime.epochs.spec import EpochSpec, make_spec
from realtime.errors import UserError, listing
from realtime.files import write_atomically
from realtime.messages import logger, muted
from realtime.models.archive import Frozen
from realtime.models.model import ModelManifest
from realtime.replay.decode import decode_into
from realtime.replay.sources import open_sources
from realtime.scoring.summaries import Summary
from realtime.store.layout import TRIALS
from realtime.store.saved import read_lines
from realtime.store.setup import Setup

log = logger(__name__)

RECORD = "fold.json"
MODEL = "model.bicap"
_LIBRARIES = ("bicap-live", "numpy", "scipy", "mne", "torch", "scikit-learn")


class FoldRecord(Frozen):
    """What a fold ran. It is written last. `summary` is that of the headline method's session."""

    manifest: ModelManifest
    candidates: int
    truth: dict[str, str]
    summary: Summary
    baseline_bins: int
    baseline_predicts_means: bool
    libraries: dict[str, str]

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json((folder / RECORD).read_bytes())
        except ValueError as error:
            raise UserError(f"{folder / RECORD} is damaged. Delete it, and that fold is decoded again.") from error


def read_answers(folder: Path, method: str) -> list[Trial]:
    return list(read_lines(folder / method / TRIALS, Trial.from_dict))


@dataclass(frozen=True)
class FoldTask:
    fold: Fold
    procedure: Procedure
    folder: Path

    @property
    def device(self) -> str:
        return self.procedure.device

    @property
    def done(self) -> bool:
        return (self.folder / RECORD).exists() and all((self.folder / name / TRIALS).exists() for name in METHODS)

    def work(self) -> None:
        held_out = listing(run.name for run in self.fold.held_out)
        log.info("Holding out %s.", held_out)
        (self.folder / RECORD).unlink(missing_ok=True)
        try:
            self._require_unchanged()
            self._train()
            record = self._test()
        except UserError as error:
            raise UserError(f"In the fold that holds out {held_out}: {error}") from error
        write_atomically(self.folder / RECORD, record.model_dump_json(exclude_unset=True).encode())

    def _require_unchanged(self) -> None:
        """A job may have waited for days."""
        for run in (*self.fold.training, *self.fold.held_out):
            if digest_of(run.path) != run.digest:
                raise UserError(f"{run.path} has changed since the study began. Put it back, or choose another --out.")

    def _train(self) -> None:
        model = self.folder / MODEL
        if not (resume := state_beside(model).exists()) and model.exists():
            return
        checkpoint_beside(model).unlink(missing_ok=True)
        try:
            self.procedure.train([run.path for run in self.fold.training], self.fold.cutting, model, resume=resume)
        except KeyboardInterrupt:
            model.unlink(missing_ok=True)  # the best so far must not pass for the fold's model
            raise

    def _test(self) -> FoldRecord:
        for method in METHODS:
            shutil.rmtree(self.folder / method, ignore_errors=True)
        setup, summary = self._decode(HEADLINE)
        if summary.trained_on:
            raise UserError(f"{summary.trained_on} of its trials are in the other runs too. Give that EEG only once.")
        with muted():  # the first decoding and the training have said it all
            for method in METHODS:
                if method not in (HEADLINE, BASELINE):
                    self._decode(method)
            baseline = self._baseline(setup)
        return FoldRecord(
            manifest=setup.model.manifest,
            candidates=len(setup.gallery.ids),
            truth=setup.truth,
            summary=summary,
            baseline_bins=len(baseline.features.starts),
            baseline_predicts_means=baseline.lda.predicted,
            libraries={name: version(name) for name in _LIBRARIES},
        )

    def _decode(self, method: str) -> tuple[Setup, Summary]:
        procedure = self.procedure
        options = procedure.options.model_copy(update={"method": Method(method)})
        setup = Setup.load(self.folder / MODEL, None, procedure.table.path, options, procedure.device)
        setup = replace(setup, participant=None if self.fold.participant == UNNAMED else self.fold.participant)
        paths = [run.path for run in self.fold.held_out]
        return setup, decode_into(self.folder / method, paths, setup, procedure.rig, one_gallery=True)

    def _baseline(self, setup: Setup) -> Baseline:
        table, rig, spec = self.procedure.table, self.procedure.rig, _plain(setup.model.manifest.spec)
        baseline = Baseline.fit(read_trials([run.path for run in self.fold.training], table, rig, spec), setup.gallery)
        keys = frozenset(table.stimuli)
        sources = open_sources([run.path for run in self.fold.held_out], spec, keys, rig, None)
        trials = baseline.decode(sources, keys, read_answers(self.folder, HEADLINE))
        (self.folder / BASELINE).mkdir()
        write_atomically(
            self.folder / BASELINE / TRIALS, "".join(f"{json.dumps(t.to_dict())}\n" for t in trials).encode()
        )
        return baseline


def _plain(spec: EpochSpec) -> EpochSpec:
    """A model of a published data set whitens its channels, which the baseline does not."""
    return make_spec(spec.channels, spec.window_s, spec.band_hz, spec.reference) if spec.whitened else spec

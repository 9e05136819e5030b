"""`bicap.study`."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Unpack

from pydantic import Field

from bicap.api.arguments import (
    Count,
    File,
    RecipeArguments,
    RigArguments,
    as_path,
    checked,
    options_from,
    path_in,
    refuse,
    rig_from,
)
from bicap.api.data import data_from, with_bids_stimuli
from bicap.api.model import Model, model_content
from bicap.api.training import cutting_from, needing_training, preset_from, train
from offline.datasets.recordings import SpecRequest
from offline.studies.plan import Scheme, scheme_for
from offline.studies.procedure import Procedure
from offline.studies.runs import by_participant, find_runs
from realtime.decoding.options import MAX_CALIBRATION_TRIALS
from realtime.eeg.rig import Rig
from realtime.errors import UserError, listing
from realtime.messages import logger
from realtime.models import model as models
from realtime.models.gallery import require_candidate_count
from realtime.stimuli.pictures import Candidate, picture_digest
from realtime.stimuli.table import read_candidates, read_stimulus_table

if TYPE_CHECKING:
    from offline.studies.study import Studied

log = logger(__name__)

_RECIPE = ("preset", "backbone", "epochs", "encoder", "layers", "early", "seed")
_CUTTING = ("window", "band", "channels")
_DECODING = {"calibration_trials", "align", "reject"}


class StudyArguments(RecipeArguments, RigArguments, total=False):
    stimuli: File | None
    folds: Literal["runs", "participants"] | None
    calibration_trials: Annotated[int, Field(ge=1, le=MAX_CALIBRATION_TRIALS)] | None
    align: Literal["auto", "off"] | None
    reject: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None
    jobs: Count | None
    slurm: str | None
    sbatch: Mapping[str, str] | None


def study(
    data: File | Iterable[File], *, out: File, init: Model | File | None = None, **arguments: Unpack[StudyArguments]
) -> dict[str, Any]:
    """Cross-validate on recordings, session folders or a BIDS data set. It needs the `[train]` extra.

    `folds` holds out one run or one participant at a time. The tables, figures and report go to the folder `out`,
    where the same call resumes. It gives what `results.json` holds.
    """
    with needing_training():
        return study_and_tell(data, out, init, arguments).content


def study_and_tell(
    data: File | Iterable[File], out: File, init: Model | File | None, arguments: Mapping[str, Any]
) -> "Studied":
    given: Mapping[str, Any] = checked(StudyArguments, arguments)
    if "slurm" not in given:
        refuse(given, ("sbatch",), "there is no --slurm")
    out, paths = as_path(out, "out").absolute(), _paths(data)
    runs, notes = find_runs(paths)
    for name, own in by_participant(runs).items():
        log.info("Participant %s: %s.", name, listing(run.name for run in own))
    for note in notes:
        log.warning("%s", note)
    scheme = Scheme(given["folds"]) if "folds" in given else None
    scheme_for(runs, scheme)  # too few runs must fail before any long work
    if "stimuli" not in (given := with_bids_stimuli(given, [*paths])):
        raise UserError("A study needs to know which picture each marker stands for. Add --stimuli TABLE.")

    from offline.cluster.jobs import Cluster
    from offline.studies.folder import read_manifest
    from offline.studies.study import run_study

    read_manifest(out)
    procedure = _procedure(given, None if init is None else model_content(init))
    cluster = Cluster(given.get("slurm"), given.get("sbatch", {}), given.get("jobs"))
    return run_study(runs, notes, scheme, procedure, cluster, out)


@dataclass(frozen=True)
class _Training:
    """`bicap.train` with the study's `arguments`, in a form that a job can carry."""

    arguments: Mapping[str, Any]
    start: models.Model | None

    def __call__(self, data: list[Path], cutting: SpecRequest | None, out: Path, *, resume: bool) -> None:
        cut = dict(zip(_CUTTING, (cutting.window_s, cutting.band_hz, cutting.channels), strict=True)) if cutting else {}
        arguments: Any = {**self.arguments, **cut, "out": out, "resume": resume}
        train(data, init=None if self.start is None else Model(self.start), **arguments)


def _paths(data: File | Iterable[File]) -> list[Path]:
    found = data_from(data)
    if len(paths := [one for one in found if isinstance(one, Path)]) < len(found):
        raise UserError("A study takes files, since its folds may run elsewhere. Save each as sub-NAME_run-N_raw.fif.")
    return paths


def _procedure(given: Mapping[str, Any], start: models.Model | None) -> Procedure:
    import torch

    from offline.devices import torch_device
    from offline.images.backbone import load_backbone

    preset, rig, options = preset_from(given, start), rig_from(given), options_from(given)
    cutting, device = cutting_from(given, preset), given.get("device", "auto")
    table, gallery = read_stimulus_table(Path(given["stimuli"]).absolute()), path_in(given, "gallery")
    candidates = table.candidates if gallery is None else read_candidates(gallery)
    require_candidate_count(len(candidates))
    if lacking := sorted({one.id for one in table.candidates} - {one.id for one in candidates}):
        raise UserError(f"--gallery must hold all candidates of the stimulus table, and lacks {listing(lacking)}.")
    if "slurm" not in given:
        torch_device(device)
    # The weights are fetched here, so that a failure comes first and a cluster's nodes need no network.
    with torch.random.fork_rng([]):
        backbone = load_backbone(preset.backbone, torch.device("cpu"), preset.layers)

    rigging = _rig_arguments(rig)
    settings = {name: given[name] for name in (*_RECIPE, *_CUTTING) if name in given} | rigging
    settings |= options.model_dump(include=_DECODING, exclude_none=True) | {
        "preset": preset.name,
        "backbone": f"{preset.backbone} with the weights {backbone.digest[:12]}",
        "seed": given.get("seed", 0),
        "stimuli": f"a table with the digest {_digest(table.stimuli)}",
        "software": f"bicap-live {version('bicap-live')}",
    }
    training = {name: given[name] for name in _RECIPE if name in given} | rigging | {"stimuli": table.path}
    if gallery is not None:
        settings["gallery"] = f"pictures with the digest {_digest({one.id: one for one in candidates})}"
        training["gallery"] = gallery.absolute()
    if start is not None:
        settings["init"] = f"the model {start.encoder_id}"
    trainer = _Training(training | {"device": device}, start)
    return Procedure(
        trainer, table, rig, cutting, start, options, settings["seed"], device, json.loads(json.dumps(settings))
    )


def _rig_arguments(rig: Rig) -> dict[str, Any]:
    """A cluster's nodes know neither this computer's saved rig nor its montage files."""
    return {
        name.removesuffix("_ms"): value for name, value in rig.model_dump(exclude_unset=True, exclude_none=True).items()
    }


def _digest(candidates: Mapping[str, Candidate]) -> str:
    """Of the ids and the pictures' content, wherever the files lie."""
    content = [(key, one.id, list(map(picture_digest, one.pictures))) for key, one in candidates.items()]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:12]

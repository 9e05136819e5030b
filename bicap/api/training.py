"""`bicap.train`."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from bicap.api.arguments import File, TrainingArguments, checked, path_in, refuse, rig_from
from bicap.api.data import Eeg, data_from, dataset_from, with_bids_stimuli
from bicap.api.model import Model, load_model, model_content
from offline.datasets.recordings import DEFAULT_WINDOW_S, SpecRequest
from offline.datasets.split import split_trials
from offline.presets import PRESETS, Preset, preset_named
from offline.training.sources import Source, recordings_source, things_source
from realtime.epochs.spec import check_window_and_band
from realtime.errors import UserError, missing_for_training
from realtime.files import prepare_output
from realtime.messages import logger, muted
from realtime.models import model as models
from realtime.models.gallery import require_candidate_count
from realtime.recordings.data import Data
from realtime.stimuli.table import read_candidates

log = logger(__name__)


class TrainingInterrupted(KeyboardInterrupt):
    """Ctrl-C, once there is a model to keep. `model` is the best so far."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model


def train(data: Eeg, *, init: Model | File | None = None, **arguments: Unpack[TrainingArguments]) -> Model:
    """Train a model on recordings, session folders or epochs. It needs the `[train]` extra.

    `stimuli` says which picture each marker stands for. With `out`, the model and its checkpoint are written there.
    After Ctrl-C, the `KeyboardInterrupt` has the best so far as its `model`. With `out`, `resume` then continues.
    """
    with needing_training():
        trained = train_and_tell(data, init, arguments)
    if trained.interrupted:
        raise TrainingInterrupted(trained.model)
    return trained.model


@contextmanager
def needing_training() -> Iterator[None]:
    """A package of the `[train]` extra that is not installed becomes an error with its remedy."""
    try:
        yield
    except ModuleNotFoundError as error:
        if remedy := missing_for_training(error):
            raise UserError(remedy) from error
        raise


@dataclass(frozen=True)
class Trained:
    """`eeg` says whether the training data are real, simulated or unverified. `chance` is a guess's top-1."""

    model: Model
    eeg: str
    chance: float
    interrupted: bool
    written: list[Path]


def train_and_tell(data: Eeg, init: Model | File | None, arguments: Mapping[str, Any]) -> Trained:
    given, start = checked(TrainingArguments, arguments), None if init is None else model_content(init)
    preset = preset_from(given, start)
    source = _source(data_from(data), given, preset, start)
    gallery, out, seed = path_in(given, "gallery"), path_in(given, "out"), given.get("seed", 0)
    candidates = source.candidates if gallery is None else read_candidates(gallery)
    require_candidate_count(len(candidates))

    import torch

    from offline.devices import torch_device
    from offline.export import export_model
    from offline.images.backbone import load_backbone
    from offline.linear.survey import survey
    from offline.training import pipeline
    from offline.training.checkpoint import checkpoint_beside, state_beside
    from offline.training.early import early_time

    table = out.with_name(f"{out.stem}.stimuli.csv") if out and "dataset" in given and source.markers else None
    written = [path for path in (out, out and checkpoint_beside(out), table) if path is not None]
    state = out and state_beside(out)
    _prepare(written, state, resume=bool(given.get("resume")))
    device = torch_device(given.get("device", "auto"))
    # Training seeds torch, and the caller's own random numbers must go on as if it had not.
    with torch.random.fork_rng(None if device.type == "cuda" else []):
        backbone = load_backbone(preset.backbone, device, preset.layers)
        if preset.depths and not preset.layers:
            backbone = backbone.at_depths(preset.depths)
        if start is not None:
            backbone = backbone.as_that_of(start.manifest.image)
        recipe = f"the preset {preset.name}" if start is None else "the model of --init"
        log.info("Training runs on %s, with %s and the backbone %s.", device.type.upper(), recipe, backbone.name)
        trials, window, band = source.read(), "window" not in given, "band" not in given
        early_time(given.get("early"), trials.spec)  # an impossible time must fail before the long work
        if preset.from_data and source.read_as is not None and (window or band):
            early_s = (given.get("early") or 0) / 1000
            spec = survey(trials, backbone, preset, seed, window=window, band=band, early_s=early_s)
            with muted():
                trials = trials if spec == trials.spec else source.read_as(spec)
        split, early_ms = split_trials(trials, seed), early_time(given.get("early"), trials.spec, start)
        outcome = pipeline.train(
            trials, split, candidates, source.markers, backbone, preset, seed, device, start, state, early_ms
        )
        with tempfile.TemporaryDirectory(prefix="bicap-") as scratch:
            path = out or Path(scratch) / "model"
            if out is not None:
                outcome.checkpoint.save(checkpoint_beside(out))
            export_model(outcome.checkpoint, path)
            model = Model(models.load_model(path)) if out is None else load_model(out)
    if table is not None:
        source.write_table(table)
    if state is not None and not outcome.interrupted:
        state.unlink(missing_ok=True)
    return Trained(model, trials.origin, outcome.accuracy.chance, outcome.interrupted, written)


def _prepare(written: list[Path], state: Path | None, *, resume: bool) -> None:
    """Only a training that is resumed may replace files: those that it wrote when it was stopped."""
    if not resume:
        if state is not None and state.exists() and written[0].exists():
            raise UserError(f"The training of {written[0]} was stopped. Add --resume, or choose another --out.")
        for path in written:
            prepare_output(path)
        if state is not None:
            state.unlink(missing_ok=True)
    elif state is None:
        raise UserError("--resume needs the --out of the training that was stopped.")
    elif not state.exists():
        raise UserError(f"There is nothing to resume, since {state} does not exist. Leave out --resume.")


def preset_from(given: Mapping[str, Any], init: models.Model | None) -> Preset:
    # These flags describe BI-Cap's training, and the published data sets go with the papers' recipes.
    descent = any(given.get(name) for name in ("dataset", "encoder", "epochs", "layers"))
    if init is None:
        preset = preset_named(given.get("preset") or ("paper" if descent else "lab"))
    elif init.manifest.provenance.preset not in PRESETS:
        raise UserError(
            "--init needs a model from `bicap train`, and this one was learnt in a session. Go on from it with "
            "`--model MODEL --learn` in `live` or `decode`, or train on the sessions' folders without --init."
        )
    else:
        preset = preset_named(given.get("preset") or init.manifest.provenance.preset)
        refuse(given, ("encoder", "layers", "window", "band", "channels"), "the model of --init settles that")
        if "preset" not in given:
            preset = replace(preset, closed_form=not descent)
    if given.get("dataset") == "things-meg" and not preset.from_data:
        preset = preset.for_meg()
    if init is not None:
        preset = preset.for_fine_tuning(init)
    elif preset.closed_form:
        refuse(given, ("encoder",), f"the preset {preset.name} has a linear encoder. For a network, use --preset bicap")
    preset = replace(preset, **{name: given[name] for name in ("epochs", "backbone", "encoder") if name in given})
    return replace(preset, layers=tuple(sorted(set(given["layers"])))) if given.get("layers") else preset


def _source(data: list[Data], given: Mapping[str, Any], preset: Preset, init: models.Model | None) -> Source:
    spec = None if init is None else init.manifest.spec
    if (dataset := dataset_from(data, given, spec)) is not None:
        refuse(given, ("window", "band"), "a data set has its published preprocessing")
        return things_source(dataset, given.get("channels"), spec)
    if "stimuli" not in (given := with_bids_stimuli(given, data)):
        raise UserError("Recordings need --stimuli TABLE. For a THINGS folder, add --dataset.")
    return recordings_source(data, Path(given["stimuli"]), rig_from(given), spec or cutting_from(given, preset))


def cutting_from(given: Mapping[str, Any], preset: Preset) -> SpecRequest:
    request = SpecRequest(given.get("window"), given.get("band"), preset.band_hz, given.get("channels"))
    check_window_and_band(request.window_s or DEFAULT_WINDOW_S, request.band_hz or preset.band_hz)
    return request

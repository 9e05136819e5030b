"""From labelled trials to a checkpoint."""

import hashlib
import logging
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch

from offline.datasets.split import Split
from offline.datasets.trials import Trials
from offline.galleries import embed_gallery
from offline.images.backbone import Backbone
from offline.images.embedding import CandidateFeatures, candidate_features
from offline.networks.bicap import BiCap, BrainEncoder
from offline.networks.image_head import ImageHead
from offline.networks.scaling import robust_spread
from offline.presets import Preset
from offline.training.alignment import matched_to, matched_together
from offline.training.checkpoint import Checkpoint
from offline.training.early import EarlyJob
from offline.training.fine_tuning import network_from
from offline.training.journal import Journal
from offline.training.label_fit import fit_to_encoder, fit_to_trials
from offline.training.recipes import Job
from offline.training.reference import measure_reference
from offline.training.tuning import WHITE, tune_calibration
from offline.training.validation import Accuracy, embed_held_out, pooled_accuracy
from realtime.epochs.copies import recognised, remembered
from realtime.models.model import ImageSide, Model, ModelManifest, Provenance, Validation
from realtime.stimuli.pictures import Candidate

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """If training was `interrupted`, the checkpoint is the best that it had reached."""

    checkpoint: Checkpoint
    accuracy: Accuracy
    interrupted: bool


def train(
    trials: Trials,
    split: Split,
    candidates: list[Candidate],
    markers: dict[str, str],
    backbone: Backbone,
    preset: Preset,
    seed: int,
    device: torch.device,
    init: Model | None = None,
    state: Path | None = None,
    early_ms: float | None = None,
) -> Outcome:
    """`candidates` become the default gallery. Nothing is chosen by them. `markers` maps to their ids.

    Progress is kept in the file `state`, and training continues from what that holds. With `early_ms`, the model
    also answers that long after an onset.
    """
    # An encoder that cannot take these epochs must fail before the features are computed.
    BrainEncoder(trials.epochs.shape, preset.dimensions, preset.encoder)
    if init is not None:
        _warn_if_known(init, trials)
    stimuli = candidate_features(trials.stimuli, backbone, preset.views)
    gallery_features = candidate_features(candidates, backbone, preset.views)
    journal = None if state is None else Journal(state, _job_key(trials, stimuli, backbone, preset, seed, init))
    start = None if init is None else network_from(init, stimuli.pictures.features.shape[2], preset)
    matched = preset.match_runs or start is not None
    if start is not None and init is not None and init.reference is not None:
        labels = fit_to_encoder(trials, partial(_encode, start), stimuli.embed(start.eval().image))
        trials = matched_to(init.reference, labels, trials, np.arange(len(trials.run)))
    elif matched:
        scale_uv = robust_spread(trials.epochs, split.training) if start is None else _scale_uv(start)
        trials = matched_together(trials, split.training, scale_uv)
    job = Job(trials, split, stimuli, preset, seed, device, journal)
    if start is not None:
        fitted, folds = job.from_model(start)
    else:
        fitted, folds = job.in_closed_form(backbone) if preset.closed_form else job.by_descent()
    if not matched:
        # Calibration is tuned on the validation trials, so they must be what a live session would make of them.
        reference = measure_reference(trials, split.training, _scale_uv(fitted.network))
        trials = matched_to(reference, fit_to_trials(trials, split.training), trials, split.validation)
    held_out = fitted.held_out or [embed_held_out(fitted.network, trials, split, stimuli)]
    validated = fitted.network
    if preset.from_data and not preset.closed_form and not fitted.interrupted:
        fitted = job.again_on_all(fitted)
    network, fold, accuracy = fitted.network, folds[0], pooled_accuracy(held_out)
    if not accuracy.beats_chance:
        log.warning(
            "This model is no better than chance on its %d validation trials (p = %.2f), so none of its answers will "
            "be confident or settle. Check that the stimulus table fits the markers and that the electrodes have "
            "contact, or record more.",
            accuracy.trials,
            accuracy.p_value,
        )
    # A reference uses no labels, so the validation trials may make it more precise.
    reference = measure_reference(
        trials, np.union1d(fitted.rows, [*split.training, *split.validation]), _scale_uv(network)
    )
    inherited = set(init.manifest.provenance.trained_pictures if init else ())
    trained, validated_after = (inherited | _digests(stimuli, trials.stimulus[r]) for r in (fitted.rows, fold.training))
    if init is not None and not fitted.epoch:
        calibration = init.manifest.calibration
    else:
        general = init.manifest.calibration if init else WHITE if preset.closed_form else None
        calibration = tune_calibration(held_out[0], trials.run[fold.validation], general)
    image = ImageSide(
        backbone=backbone.name,
        weights_digest=backbone.digest,
        layers=backbone.layers,
        views=preset.views,
        head=preset.head,
    )
    ids = set(gallery_features.ids)
    manifest = ModelManifest(
        model_id=_model_id(image, network.image),
        encoder=network.brain.name,
        spec=trials.spec,
        calibration=calibration,
        image=image,
        provenance=Provenance(
            software=f"bicap-live {version('bicap-live')}",
            preset=preset.name,
            seed=seed,
            recordings=trials.sources,
            simulated=trials.origin == "simulated",
            started_from=None if init is None else ", ".join(init.manifest.provenance.recordings),
            training_trials=len(fitted.rows),
            epoch=fitted.epoch,
            epochs=fitted.epochs,
            validation=Validation(
                split=fold.method,
                trials=accuracy.trials,
                candidates=len(held_out[0].image),
                pictures_seen=not validated_after.isdisjoint(_digests(stimuli, trials.stimulus[fold.validation])),
                top1=accuracy.top1,
                top5=accuracy.top5,
                p_value=accuracy.p_value,
            ),
            trained_pictures=tuple(sorted(trained)),
            markers={marker: name for marker, name in markers.items() if name in ids},
        ),
    )
    gallery = embed_gallery(gallery_features, network.image, manifest.model_id, trained)
    early = None
    if early_ms is not None:
        own = (stimuli.embed(validated.image) if one.stimuli is None else one.stimuli for one in held_out)
        early_job = EarlyJob(trials, early_ms, _scale_uv(network), None if init is None else init.early)
        early = early_job.fit(stimuli.embed(network.image), list(zip(folds, own, strict=True)))
    sketches = None if init is None else init.sketches
    sketches = sketches if trials.sketches is None else remembered(sketches, trials.sketches)
    checkpoint = Checkpoint(manifest, network.brain, network.image, gallery, reference, early, sketches)
    return Outcome(checkpoint, accuracy, fitted.interrupted)


def _warn_if_known(init: Model, trials: Trials) -> None:
    if init.sketches is None or trials.sketches is None:
        return
    if count := int(recognised(trials.sketches, init.sketches).sum()):
        log.warning(
            "The model of --init was trained on %d or more of these very trials, so validation flatters it. "
            "Give only the new recordings, or train on all of them without --init.",
            count,
        )


def _job_key(
    trials: Trials, stimuli: CandidateFeatures, backbone: Backbone, preset: Preset, seed: int, init: Model | None
) -> str:
    """A digest of what a resumed training must share with the stopped one. The most epochs may differ."""
    recipe = replace(preset, epochs=0, backbone=backbone.digest), seed, init and init.encoder_id
    digest = hashlib.sha256(repr((recipe, trials.spec, stimuli.pictures.digests)).encode())
    for array in (trials.stimulus, trials.onset_s):
        digest.update(array.tobytes())
    return digest.hexdigest()


@torch.inference_mode()
def _encode(network: BiCap, epochs: np.ndarray) -> np.ndarray:
    return network.brain(torch.from_numpy(epochs)).numpy()


def _scale_uv(network: BiCap) -> np.ndarray:
    return network.brain.scaling.scale.numpy()[:, 0].copy()


def _digests(stimuli: CandidateFeatures, shown: np.ndarray) -> set[str]:
    return {digest for stimulus in np.unique(shown) for digest in stimuli.digests(stimulus)}


def _model_id(image: ImageSide, head: ImageHead) -> str:
    """A digest of all that decides a picture's embedding, and so whether a gallery fits."""
    digest = hashlib.sha256(image.model_dump_json(exclude={"backbone"}).encode())
    for array in head.arrays().values():
        digest.update(array.tobytes())
    return digest.hexdigest()[:12]

"""Train BI-Cap on recordings, and write a model with its checkpoint."""

import logging
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from bicap import flags
from bicap.console import say

log = logging.getLogger(__name__)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", type=Path, metavar="DATA", help="recordings; the last ones validate")
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL")
    parser.add_argument("--stimuli", type=Path, required=True, metavar="TABLE", help="a CSV of marker,image[,label]")
    parser.add_argument("--backbone", default="RN50", help="an OpenCLIP name (RN50), timm:NAME, or a checkpoint")
    parser.add_argument("--preset", default="paper", help="paper (the default), released or demo")
    parser.add_argument("--epochs", type=flags.number(int, 1), metavar="N", help="the most; validation picks one")
    parser.add_argument(
        "--window", nargs=2, type=float, default=(0.0, 1.0), metavar=("T0", "T1"), help="seconds; default 0 1"
    )
    parser.add_argument("--band", nargs=2, type=float, metavar=("LO", "HI"), help="Hz; by default the preset's")
    parser.add_argument("--channels", nargs="+", metavar="NAME", help="by default every electrode")
    parser.add_argument("--gallery", type=Path, metavar="IMAGES", help="a folder or table for the default gallery")
    flags.add_seed(parser)
    flags.add_device(parser)
    flags.add_rig(parser)


def run(args: Namespace) -> None:
    from offline.presets import preset_named
    from realtime.epochs.spec import check_window_and_band
    from realtime.files import prepare_output
    from realtime.models.gallery import require_candidate_count
    from realtime.recordings.reading import require_recordings
    from realtime.stimuli.table import read_candidates, read_stimulus_table

    preset = preset_named(args.preset)
    preset = replace(preset, epochs=args.epochs or preset.epochs)
    window_s, band_hz = tuple(args.window), args.band and tuple(args.band)
    check_window_and_band(window_s, band_hz or preset.band_hz)
    require_recordings(args.data)
    rig, table = flags.rig(args), read_stimulus_table(args.stimuli)
    candidates = table.candidates if args.gallery is None else read_candidates(args.gallery)
    require_candidate_count(len(candidates))

    from offline.datasets.recordings import SpecRequest, read_trials
    from offline.datasets.split import split_trials
    from offline.devices import torch_device
    from offline.export import export_model
    from offline.images.backbone import load_backbone
    from offline.training.checkpoint import checkpoint_beside
    from offline.training.pipeline import train

    prepare_output(args.out)
    prepare_output(checkpoint_beside(args.out))
    device = torch_device(args.device)
    request = SpecRequest(window_s, band_hz, preset.band_hz, args.channels and tuple(args.channels))
    backbone = load_backbone(args.backbone, device, preset.layers)
    log.info("Training runs on %s, with the backbone %s.", device.type.upper(), backbone.name)
    trials = read_trials(args.data, table, rig, request)
    checkpoint = train(trials, split_trials(trials, args.seed), candidates, backbone, preset, args.seed, device)
    checkpoint.save(checkpoint_beside(args.out))
    export_model(checkpoint, args.out)

    from realtime.session.scoring import Conditions

    provenance = checkpoint.manifest.provenance
    validation = provenance.validation
    eeg = "simulated" if provenance.simulated else "real"
    conditions = Conditions(eeg, validation.candidates, "all" if validation.pictures_seen else "none")
    top5 = f", top-5 {validation.top5:.1%}" if validation.candidates > 5 else ""
    say(f"Validation chose epoch {provenance.epoch} of {provenance.epochs}, so its accuracy is optimistic:")
    say(f"  top-1 {validation.top1:.1%}{top5} of {validation.trials} single trials ({conditions}).")
    say(f"Wrote {args.out} and {checkpoint_beside(args.out)}.")

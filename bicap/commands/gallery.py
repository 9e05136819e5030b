"""Embed pictures as the candidates for a model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bicap import flags
from bicap.console import say


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("images", type=Path, metavar="IMAGES", help="a folder of pictures, or a stimulus table")
    flags.add_model(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="GALLERY")
    parser.add_argument("--backbone", help="where the model's backbone checkpoint is now, if it has moved")
    flags.add_device(parser)


def run(args: Namespace) -> None:
    from realtime.files import prepare_output, write_atomically
    from realtime.models.model import load_model
    from realtime.stimuli.table import read_candidates

    model, candidates = load_model(args.model), read_candidates(args.images)
    prepare_output(args.out)

    from offline.devices import torch_device
    from offline.galleries import gallery_for

    gallery = gallery_for(model, candidates, torch_device(args.device), args.backbone)
    write_atomically(args.out, gallery.to_bytes())
    say(f"Wrote {args.out}: {len(gallery.ids)} candidates, {sum(gallery.seen)} of them seen in training.")

"""Write a model file from a checkpoint, if ONNX Runtime agrees with torch."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bicap.console import say


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("checkpoint", type=Path, metavar="CHECKPOINT")
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL")


def run(args: Namespace) -> None:
    from offline.export import export_model
    from offline.training.checkpoint import load_checkpoint
    from realtime.files import prepare_output

    checkpoint = load_checkpoint(args.checkpoint)
    prepare_output(args.out)
    difference = export_model(checkpoint, args.out)
    say(f"Wrote {args.out}. ONNX Runtime differs from torch by {difference:.1g} at most.")

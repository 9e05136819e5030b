"""Add a session's recordings to a BIDS data set."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bicap import flags
from bicap.console import say


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a session folder")
    parser.add_argument("--out", type=Path, required=True, metavar="ROOT", help="a new or existing data set")
    parser.add_argument("--subject", default="01", metavar="LABEL", help="default 01")
    parser.add_argument("--session", metavar="LABEL")
    parser.add_argument("--task", default="pictures", metavar="LABEL", help="default pictures")
    parser.add_argument("--mains", type=flags.number(float, 1, 500), metavar="HZ", help="the power line's frequency")


def run(args: Namespace) -> None:
    from realtime.reporting.bids import export_bids

    for path in export_bids(args.folder, args.out, args.subject, args.session, args.task, args.mains):
        say(f"Wrote {path}.")

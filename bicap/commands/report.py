"""Write report.html into a session folder, with its tables and figures beside it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bicap.console import say


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")


def run(args: Namespace) -> None:
    from realtime.reporting.exports import FOLDER
    from realtime.reporting.report import write_report

    say(f"Wrote {write_report(args.folder)}. Its tables and figures are in {args.folder / FOLDER}.")

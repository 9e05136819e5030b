"""Decode EEG from Lab Streaming Layer and record it. With no --model and no --learn, only record."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bicap import flags


def configure(parser: ArgumentParser) -> None:
    flags.add_model(parser, required=False)
    flags.add_learning(parser)
    flags.add_decoding(parser)
    flags.add_watching(parser)
    folder = parser.add_mutually_exclusive_group()
    folder.add_argument("--out", type=Path, metavar="DIR", help="the session folder; default sessions/DATE_TIME")
    folder.add_argument("--resume", type=Path, metavar="DIR", help="carry on with a session and its calibration")
    loop = parser.add_argument_group(
        "closed loop", "LSL has no authentication: anyone on the network can send commands."
    )
    loop.add_argument(
        "--control", metavar="NAME", help="obey pause, resume, recalibrate, gallery and stop on this stream"
    )
    loop.add_argument(
        "--galleries",
        nargs="+",
        action="extend",
        type=Path,
        metavar="GALLERY",
        help="those that a command may change to",
    )
    flags.add_rig(parser)


def run(args: Namespace) -> None:
    from bicap.api.running import live_session
    from bicap.summary import print_summary, require_success
    from bicap.watching import watch

    session = live_session(args.model, flags.keywords(args, "model", "headless", "screenshot"))
    scripted = args.trials is not None or args.screenshot is not None
    summary = watch(session, headless=args.headless, screenshot=args.screenshot, asks=not scripted)
    print_summary(summary, session.out)
    require_success(summary, session.out)

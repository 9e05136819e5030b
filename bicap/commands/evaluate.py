"""Measure a model's accuracy on labelled recordings."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from bicap import flags
from bicap.console import say


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", type=Path, metavar="DATA", help="one person's recordings, in order")
    flags.add_model(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    flags.add_decoding(parser)
    flags.add_rig(parser)


def run(args: Namespace) -> None:
    from bicap.reports import accuracy_lines
    from realtime.session.evaluation import evaluate_recordings

    report = evaluate_recordings(args.data, flags.setup(args), flags.rig(args))
    if args.json:
        say(json.dumps(report))
        return
    say("Trials: " + ", ".join(f"{count} {status}" for status, count in report["counts"].items()) + ".")
    for line in accuracy_lines(report, report["by_repetitions"]):
        say(line)
    say(f"Expected calibration error of the single trials' confidence: {report['calibration_error']:.3f}.")
    batch = report["batch"]
    recall = ", ".join(f"@{k} {share:.1%}" for k, share in batch["recall"].items() if k < report["candidates"])
    say(
        f"One batch of {batch['answers']} stimuli, median of {batch['median_repetitions']:g} repetitions: "
        f"recall {recall}; hubness (skew of N_5) {batch['hubness_skew']:.2f}."
    )
    for note in report["notes"]:
        say(note)

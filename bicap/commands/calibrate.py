"""Calibrate any encoder's embeddings or scores, without labels."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from bicap import flags
from bicap.console import say


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE.npz", help="eeg (Q × d) and image (C × d), or scores (Q × C)")
    parser.add_argument("--out", type=Path, required=True, metavar="SCORES.npy")
    flags.add_method(parser)
    parser.add_argument(
        "--calibration-trials",
        type=flags.number(int, 1),
        metavar="N",
        help="fit on the first N rows, freeze, and score each row alone; by default all rows are one batch",
    )
    parser.add_argument("--json", action="store_true", help="print the measures as one JSON object")


def run(args: Namespace) -> None:
    from realtime.calibration.files import calibrate_file
    from realtime.scoring.metrics import hubness_matters

    report = calibrate_file(args.file, args.out, args.method or "default", args.calibration_trials, args.without or ())
    if args.json:
        say(json.dumps(report))
        return
    say(f"Wrote {report['queries']} × {report['candidates']} scores to {args.out}.")
    if hubness_matters(report["candidates"]):
        say(f"Hubness: N_5 has a skew of {report['hubness_skew']:.2f} and a peak of {max(report['occurrences'])}.")
    if "recall" in report:
        _print_recall(report)


def _print_recall(report: dict[str, Any]) -> None:
    from realtime.scoring.wording import chance_in_words, recall_in_words

    recall = recall_in_words(report["recall"], report["scored"], report["candidates"])
    say(f"Recall of {report['scored']} rows among {report['candidates']} candidates ({report['truth']}): {recall}.")
    say(chance_in_words(report["candidates"]))
    shares = [share for share in report["class_recall"] if share is not None]
    say(f"Per class, Recall@5 has a mean of {sum(shares) / len(shares):.1%}; {shares.count(0)} are never found.")
    for note in report["notes"]:
        say(note)

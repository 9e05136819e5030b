"""Cross-validate by run or by participant, and write the group's results, figures and report."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bicap import flags
from bicap.console import say


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data", nargs="+", type=Path, metavar="DATA", help="recordings or session folders, or a BIDS root or subject"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the same command resumes there")
    parser.add_argument("--stimuli", type=Path, metavar="TABLE", help="a CSV of marker,image[,label]")
    parser.add_argument(
        "--folds",
        choices=("runs", "participants"),
        help="what a fold holds out; by default runs, if most participants have several",
    )
    flags.add_training(parser)
    flags.add_window(parser)
    flags.add_jobs(parser, "folds")
    flags.add_person(parser)
    flags.add_rig(parser)


def run(args: Namespace) -> None:
    from bicap.api.studies import study_and_tell
    from bicap.signals import interrupting

    arguments = flags.keywords(args, "data", "out", "init") | {"sbatch": args.sbatch and dict(args.sbatch)}
    try:
        with interrupting():
            studied = study_and_tell(args.data, args.out, args.init, arguments)
    except KeyboardInterrupt:
        say("The same command resumes the study.")
        raise

    from offline.studies.folder import REPORT, RESULTS
    from offline.studies.wording import result_lines

    for line in (*result_lines(studied.results), *studied.results.notes):
        say(line)
    say(f"Wrote {RESULTS}, the tables, the figures and {args.out / REPORT}.")

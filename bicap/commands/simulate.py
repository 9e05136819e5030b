"""Write a recording of a simulated participant who views pictures."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bicap import flags
from bicap.console import say


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.fif")
    parser.add_argument("--stimuli", type=Path, metavar="TABLE", help="by default the demo's 200 pictures")
    parser.add_argument("--participant", type=flags.number(int, 0), default=0, metavar="N", help="who; default 0")
    parser.add_argument("--repetitions", type=flags.number(int, 1), default=4, metavar="N", help="default 4")
    flags.add_seed(parser)


def run(args: Namespace) -> None:
    from realtime.models.model import load_model
    from realtime.simulation.recordings import require_fif, simulate_recording
    from realtime.simulation.stimuli import write_gallery_table
    from realtime.stimuli.table import read_stimulus_table

    require_fif(args.out)
    path = args.stimuli or write_gallery_table(load_model("demo").gallery, args.out.with_name("demo-stimuli"))
    trials = simulate_recording(
        read_stimulus_table(path), args.out, participant=args.participant, repetitions=args.repetitions, seed=args.seed
    )
    say(f"Wrote {trials} simulated trials to {args.out}. Their stimulus table is {path}.")

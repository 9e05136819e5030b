"""Write a recording of a simulated participant who views pictures, or stream one who watches `bicap present`."""

import threading
from argparse import ArgumentParser, Namespace
from pathlib import Path

from bicap import flags
from bicap.console import say
from realtime.errors import UserError


def configure(parser: ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("--out", type=Path, metavar="FILE.fif")
    where.add_argument("--watch", action="store_true", help="stream EEG over LSL in response to the presenter")
    parser.add_argument(
        "--delay", type=flags.number(float, 0, 100), metavar="MS", help="of the watched screen; default 0"
    )
    parser.add_argument("--stimuli", type=Path, metavar="TABLE", help="by default the demo's 200 pictures")
    parser.add_argument("--participant", type=flags.number(int, 0), default=0, metavar="N", help="who; default 0")
    parser.add_argument("--repetitions", type=flags.number(int, 1), default=4, metavar="N", help="default 4")
    flags.add_seed(parser)


def run(args: Namespace) -> None:
    (_watch if args.watch else _write)(args)


def _watch(args: Namespace) -> None:
    from bicap.signals import on_signal
    from realtime.simulation.watcher import watch
    from realtime.stimuli.table import read_stimulus_table

    if args.stimuli is None:
        raise UserError("--watch needs the presenter's table: add --stimuli TABLE.")
    table, stop = read_stimulus_table(args.stimuli), threading.Event()
    with on_signal(stop.set):
        watch(table, args.participant, args.seed, (args.delay or 0) / 1000, stop)


def _write(args: Namespace) -> None:
    from realtime.models.model import load_model
    from realtime.simulation.recordings import require_fif, simulate_recording
    from realtime.simulation.stimuli import write_gallery_table
    from realtime.stimuli.table import read_stimulus_table

    flags.refuse(args, ("delay",), "there is no --watch")
    require_fif(args.out)
    path = args.stimuli or write_gallery_table(load_model("demo").gallery, args.out.with_name("demo-stimuli"))
    trials = simulate_recording(
        read_stimulus_table(path), args.out, participant=args.participant, repetitions=args.repetitions, seed=args.seed
    )
    say(f"Wrote {trials} simulated trials to {args.out}. Their stimulus table is {path}.")

"""Run a table or figure of the BI-Cap or SATTC paper, and print it beside the published values."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from pathlib import Path

from bicap import flags
from bicap.console import say
from realtime.errors import UserError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="with none, the experiments are listed")
    parser.add_argument("root", nargs="?", type=Path, metavar="DATA", help="the data set's root folder")
    parser.add_argument("--out", type=Path, default=Path("results"), metavar="DIR", help="default results")
    flags.add_subjects(parser)
    flags.add_recipe(parser, backbones="+")
    parser.add_argument("--seeds", type=flags.number(int, 1), metavar="N", help="how many; by default the paper's")
    flags.add_device(parser)
    flags.add_jobs(parser, "runs")


def run(args: Namespace) -> None:
    from bicap.signals import interrupting
    from offline.cluster.jobs import Cluster
    from offline.experiments.reproduce import EXPERIMENTS, Request, reproduce

    if args.name is None:
        for name, experiment in EXPERIMENTS.items():
            say(f"{name:<22}{experiment.dataset:<13}{experiment.title}")
        return
    if args.root is None:
        raise UserError("Name the data set's root folder after the experiment.")
    if args.slurm is None:
        flags.refuse(args, ("sbatch",), "there is no --slurm")
    request = Request(**{field.name: getattr(args, field.name) for field in fields(Request)})
    at_once = args.jobs or (None if args.slurm else 1)
    with interrupting():
        for line in reproduce(request, Cluster(args.slurm, dict(args.sbatch or ()), at_once)):
            say(line)

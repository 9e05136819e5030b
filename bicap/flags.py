"""Flags that several commands share."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ArgumentGroup
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from realtime.errors import UserError

if TYPE_CHECKING:
    from realtime.eeg.rig import Rig

ENCODERS = ("stae", "atm", "eegnet", "conformer", "shallow")
_METHODS = ("default", "paper", "balanced", "cosine")
_STAGES = ("saw", "cw", "csls", "adaptive", "structural")


def number(kind: type[int] | type[float], low: float, high: float = math.inf) -> Callable[[str], Any]:
    def parse(text: str) -> float:
        try:
            if low <= (value := kind(text)) <= high and value != math.inf:
                return value
        except ValueError:
            pass
        bounds = f"from {low:g} to {high:g}" if high < math.inf else f"of {low:g} or more"
        raise ArgumentTypeError(f"'{text}' is not a {'whole ' if kind is int else ''}number {bounds}")

    return parse


def add_model(parser: ArgumentParser, *, required: bool = True) -> None:
    parser.add_argument("--model", required=required, help="a model file, or 'demo' for the shipped one")


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto", help="auto: CUDA if it loads")


def add_seed(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=number(int, 0, 2**31), default=0, metavar="N", help="default 0")


def add_subjects(parser: ArgumentParser) -> None:
    parser.add_argument("--subjects", nargs="+", type=number(int, 1), metavar="N", help="by default all that are there")
    parser.add_argument("--images", type=Path, metavar="DIR", help="the data set's pictures, if they lie elsewhere")


def add_dataset(parser: ArgumentParser) -> None:
    parser.add_argument("--dataset", choices=("things-eeg2", "things-meg"), help="DATA is this data set's root")
    add_subjects(parser)


def add_recipe(parser: ArgumentParser, backbones: str | None = None) -> None:
    parser.add_argument("--backbone", nargs=backbones, help="an OpenCLIP name (RN50), timm:NAME, or a checkpoint")
    parser.add_argument(
        "--preset",
        help="lab (the default for recordings), bicap, paper (the default for THINGS), released, fast, sattc or demo",
    )
    parser.add_argument(
        "--epochs",
        type=number(int, 1),
        metavar="N",
        help="the most; validation picks one. With no --preset it means paper",
    )


def add_training(parser: ArgumentParser) -> None:
    add_recipe(parser)
    parser.add_argument("--encoder", choices=ENCODERS, help="a network; with no --preset it means paper")
    parser.add_argument(
        "--layers",
        nargs="+",
        type=number(int, 0),
        metavar="N",
        help="take targets from these blocks of the backbone; with no --preset it means paper",
    )
    parser.add_argument("--init", metavar="MODEL", help="fit this model's encoder to a new person")
    parser.add_argument("--window", nargs=2, type=float, metavar=("T0", "T1"), help="seconds; lab and bicap choose it")
    parser.add_argument("--band", nargs=2, type=float, metavar=("LO", "HI"), help="Hz; lab and bicap choose it")
    parser.add_argument(
        "--early", type=number(float, 0), metavar="MS", help="when the first answer comes: 400, or 0 for none"
    )
    parser.add_argument("--channels", nargs="+", metavar="NAME", help="by default every electrode")
    parser.add_argument("--gallery", type=Path, metavar="IMAGES", help="a folder or table for the default gallery")
    add_seed(parser)
    add_device(parser)


def add_jobs(parser: ArgumentParser, what: str) -> None:
    parser.add_argument("--jobs", type=number(int, 1), metavar="N", help=f"{what} at once; locally 1 by default")
    parser.add_argument("--slurm", metavar="PARTITION", help=f"submit the {what} to this Slurm partition")
    parser.add_argument(
        "--sbatch", type=_option, action="append", metavar="NAME=VALUE", help="an sbatch option, such as mem=32G"
    )


def _option(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise ArgumentTypeError(f"'{text}' is not NAME=VALUE")
    return name, value


def add_method(parser: ArgumentParser) -> None:
    parser.add_argument("--method", choices=_METHODS, help="how scores are calibrated")
    parser.add_argument(
        "--without", nargs="+", action="extend", choices=_STAGES, help="stages that --method paper leaves out"
    )


def add_window(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--calibration-trials", type=number(int, 1, 2000), metavar="N", help="the unlabeled window; default 50"
    )


def add_person(parser: ArgumentParser) -> _ArgumentGroup:
    person = parser.add_argument_group("person", "What is fitted to the person and the rig, without labels.")
    person.add_argument("--align", choices=("auto", "off"), help="estimate and undo the response's delay; default auto")
    person.add_argument(
        "--reject", type=number(float, 1), metavar="UV", help="refuse larger trials; by default it follows the person"
    )
    return person


def add_decoding(parser: ArgumentParser) -> None:
    parser.add_argument("--gallery", type=Path, help="the candidates; by default the model's own")
    parser.add_argument("--stimuli", type=Path, metavar="TABLE", help="a CSV of marker,image[,label]")
    add_window(parser)
    add_method(parser)
    parser.add_argument("--freeze", action="store_true", default=None, help="never refit after the window")
    parser.add_argument(
        "--threshold", type=number(float, 0, 1), metavar="P", help="undecided below this confidence; default 0.5"
    )
    add_device(parser)
    person = add_person(parser)
    person.add_argument("--calibration-from", type=Path, metavar="DIR", help="start from this earlier session's fit")
    person.add_argument("--participant", metavar="ID", help="stored with the session, and checked when a fit is reused")


def add_learning(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--learn", action="store_true", default=None, help="learn from each trial once it is scored; needs no --model"
    )


def add_watching(parser: ArgumentParser) -> None:
    parser.add_argument("--headless", action="store_true", help="use the terminal, with no window")
    parser.add_argument("--trials", type=number(int, 1), metavar="N", help="stop after N ranked trials")
    parser.add_argument("--screenshot", type=Path, metavar="PNG", help="save a picture of the window at the end")


def add_rig(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("rig", "Needed only where a stream or file leaves something out.")
    group.add_argument("--saved-rig", action="store_true", help="start from the rig that this computer remembers")
    group.add_argument("--eeg", metavar="NAME", help="the EEG stream")
    group.add_argument("--markers", metavar="NAME", help="the marker stream or trigger channel")
    group.add_argument("--marker-field", metavar="NAME", help="the JSON field, or marker channel, with the code")
    group.add_argument("--montage", help="a CSV of channel,electrode, or biosemi16, biosemi32 or biosemi64")
    group.add_argument("--unit", help="V, mV, uV, nV, or the size of one count, such as 0.1uV")
    group.add_argument("--reference", metavar="NAME", help="the recording reference, such as Fz or average")
    group.add_argument("--bad", nargs="+", action="extend", metavar="NAME", help="electrodes to interpolate")
    group.add_argument(
        "--display-offset",
        type=number(float, -1000, 1000),
        metavar="MS",
        help="how long after its marker a picture appears",
    )


def given(args: Namespace, names: tuple[str, ...] | dict[str, Any]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def refuse(args: Namespace, names: tuple[str, ...], reason: str) -> None:
    """A flag that would do nothing is a mistake."""
    for name in given(args, names):
        flag = name.removesuffix("_ms").removesuffix("_cm").replace("_", "-")
        raise UserError(f"--{flag} would do nothing: {reason}.")


def keywords(args: Namespace, *positional: str) -> dict[str, Any]:
    """The flags as keyword arguments for the API, without those that are passed otherwise."""
    return {name: value for name, value in vars(args).items() if name not in {"run", "verbose", *positional}}


def rig(args: Namespace) -> "Rig":
    from bicap.api.arguments import RigArguments, checked, rig_from

    return rig_from(checked(RigArguments, given(args, RigArguments.__annotations__)))

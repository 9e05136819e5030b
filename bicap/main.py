"""The entry point: parses, runs one command, and turns its failure into a message and an exit status."""

import argparse
import logging
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module
from importlib.metadata import version

from bicap import guided
from bicap.console import start_logging
from bicap.terminal import relayed
from gui.display import has_display
from realtime.ending import end_when_asked
from realtime.errors import UserError, missing_for_training
from realtime.progress import progress_shown

log = logging.getLogger(__name__)

_COMMANDS = (
    "demo", "live", "present", "play", "decode", "review", "report", "bids", "streams", "doctor", "photodiode",
    "train", "export", "gallery", "evaluate", "study", "calibrate", "simulate", "reproduce",
)  # fmt: skip
_REAL_TIME = (".demo", ".live", ".present", ".guided")
_BUG, _MISTAKE, _INTERRUPTED = 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    args = parser.parse_args(argv)
    if "run" not in args and not has_display():
        parser.print_help()
        return 0
    start_logging(verbose=getattr(args, "verbose", False))
    end_when_asked()
    with relayed() if getattr(args, "run", guided.run).__module__.endswith(_REAL_TIME) else nullcontext():
        return _run(args)


def _run(args: argparse.Namespace) -> int:
    verbose = getattr(args, "verbose", False)
    try:
        with progress_shown():
            getattr(args, "run", guided.run)(args)
    except KeyboardInterrupt:
        log.info("Interrupted.")
        return _INTERRUPTED
    except Exception as error:
        message = _explain(error)
        bug = f"Unexpected {type(error).__name__}: {error}" + ("" if verbose else " (--verbose shows where)")
        log.error("%s", message or bug, exc_info=True)
        return _MISTAKE if message else _BUG
    return 0


def _explain(error: Exception) -> str | None:
    """The message for a failure that the user can mend."""
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this input."
    return missing_for_training(error)


def _parser() -> argparse.ArgumentParser:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--verbose", action="store_true", default=argparse.SUPPRESS, help="show tracebacks")
    parser = argparse.ArgumentParser(
        prog="bicap",
        description="Shows which picture a person is looking at, from their EEG, while they look.",
        epilog="With no command, and a display, it opens the guided session.",
        parents=[common],
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"bicap-live {version('bicap-live')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name in _COMMANDS:
        module = import_module(f"bicap.commands.{name}")
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, parents=[common], allow_abbrev=False
        )
        module.configure(command)
        command.set_defaults(run=module.run)
    return parser

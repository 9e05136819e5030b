"""The names of a session folder's files, and where a new folder goes."""

from datetime import datetime
from itertools import count
from pathlib import Path

from realtime.errors import UserError
from realtime.files import require_writable_folder

SETTINGS = "session.json"
SUMMARY = "summary.json"
TRIALS = "trials.jsonl"
TRIAL_TABLE = "trials.csv"
REVISIONS = "revisions.jsonl"
EARLY = "early.jsonl"
SCORES = "scores.npy"
CANDIDATES = "candidates.json"
CALIBRATION = "calibration.npz"
START = "start.npz"
CONTROLS = "controls.jsonl"
INPUTS = "inputs.jsonl"
INSIGHTS = "insights.npz"
RECORDING = "recording.xdf"
INPUT_COPY = "input-"
MODEL_COPY = "input.bicap"
LEARNT_MODEL = "model.bicap"
LOG = "session.log"
REPORT = "report.html"


def is_session(path: Path) -> bool:
    return (path / SETTINGS).is_file()


def recording_files(folder: Path) -> list[Path]:
    """A live session's recordings in order: one, and another for each time it was resumed."""
    return sorted(folder.glob("recording*.xdf"), key=lambda file: (len(file.name), file.name))


def default_folder(parent: Path = Path("sessions"), suffix: str = "") -> Path:
    return first_free(parent / f"{datetime.now():%Y-%m-%d_%H-%M-%S}{suffix}")


def require_unused(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path} already exists, and a session folder is never overwritten. Choose another --out.")
    require_writable_folder(path)


def first_free(path: Path) -> Path:
    """`path`, or if that is taken, the same name with -2, -3 and so on."""
    names = (path if n == 1 else path.with_name(f"{path.stem}-{n}{path.suffix}") for n in count(1))
    return next(name for name in names if not name.exists())

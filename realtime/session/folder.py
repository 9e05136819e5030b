"""The session folder."""

import io
import json
import logging
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from pydantic import ValidationError

from realtime.calibration.calibrator import Calibration
from realtime.decoding.options import DecodingOptions
from realtime.decoding.records import Revision, Trial
from realtime.eeg.rig import Rig
from realtime.errors import UserError
from realtime.files import require_writable_folder, write_atomically
from realtime.models.archive import Frozen
from realtime.recordings.append_file import AppendFile
from realtime.session.setup import Setup

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
SETTINGS = "session.json"
SUMMARY = "summary.json"
TRIALS = "trials.jsonl"
REVISIONS = "revisions.jsonl"
CALIBRATION = "calibration.npz"
LOG = "session.log"


class SessionSettings(Frozen):
    """How a session was started. `sources` has the paths of its model, gallery and stimulus table."""

    version: int = FORMAT_VERSION
    software: str
    started: str
    sources: dict[str, str]
    model_id: str | None
    options: DecodingOptions
    rig: Rig


def new_settings(setup: Setup | None, rig: Rig) -> SessionSettings:
    return SessionSettings(
        software=f"bicap-live {version('bicap-live')}",
        started=datetime.now().astimezone().isoformat(timespec="seconds"),
        sources=setup.sources if setup else {},
        model_id=setup.model.manifest.model_id if setup else None,
        options=setup.options if setup else DecodingOptions(),
        rig=rig,
    )


def default_folder() -> Path:
    stem = datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
    return _first_free(Path("sessions") / stem)


def require_unused(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path} already exists, and a session folder is never overwritten. Choose another --out.")
    require_writable_folder(path)


class SessionFolder:
    """Appends records as they come. Once it is open, a failing disk is logged and never raised."""

    def __init__(self, path: Path, settings: SessionSettings | None) -> None:
        """With no `settings`, it carries on in an existing folder."""
        self.path = path
        if settings is not None:
            require_unused(path)
            path.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(path / ".lock", thread_local=False)
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise UserError(f"Another session is running in {path}.") from None
        if settings is None:
            for name in (TRIALS, REVISIONS):
                _end_last_line(path / name)
        else:
            with (path / SETTINGS).open("x", encoding="utf-8") as file:
                file.write(settings.model_dump_json(indent=1))
        self._trials, self._revisions, self._log = (
            AppendFile(path / name, resume=settings is None) for name in (TRIALS, REVISIONS, LOG)
        )
        self._handler = _LogHandler(self._log)
        logging.getLogger("realtime").addHandler(self._handler)

    @property
    def files(self) -> tuple[AppendFile, ...]:
        return self._trials, self._revisions

    def next_recording(self) -> Path:
        return _first_free(self.path / "recording.xdf")

    def append(self, record: Trial | Revision, line: str) -> None:
        (self._trials if isinstance(record, Trial) else self._revisions).append(f"{line}\n".encode())

    def save_calibration(self, calibration: Calibration, mvnn: np.ndarray | None) -> None:
        """The window determines the fit. The fitted transform is stored beside it, for other programs."""
        whitener = calibration.fitted.whitener
        arrays: dict[str, Any] = asdict(whitener) | ({} if mvnn is None else {"mvnn": mvnn})
        buffer = io.BytesIO()
        np.savez(buffer, window=calibration.window, **arrays)
        self._replace(CALIBRATION, buffer.getvalue())

    def save_summary(self, summary: dict[str, Any]) -> None:
        self._replace(SUMMARY, json.dumps(summary, indent=1).encode())

    def close(self) -> None:
        for file in self.files:
            file.close()
        logging.getLogger("realtime").removeHandler(self._handler)
        self._log.close()
        self._lock.release()

    def _replace(self, name: str, content: bytes) -> None:
        try:
            write_atomically(self.path / name, content)
        except OSError as error:
            log.error("Cannot write %s: %s.", self.path / name, error.strerror)


class _LogHandler(logging.Handler):
    def __init__(self, file: AppendFile) -> None:
        super().__init__(logging.INFO)
        self._file, self._writing = file, False
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))

    def emit(self, record: logging.LogRecord) -> None:
        # The file logs its own failures, which must not come back in while it is writing.
        if not self._writing:
            self._writing = True
            try:
                self._file.append(f"{self.format(record)}\n".encode(errors="replace"))
            finally:
                self._writing = False


def read_settings(path: Path) -> SessionSettings:
    if not (path / SETTINGS).is_file():
        raise UserError(f"{path} is not a session folder: it has no {SETTINGS}.")
    try:
        fields = json.loads((path / SETTINGS).read_bytes())
        if fields["version"] > FORMAT_VERSION:
            raise UserError(f"The session {path} has format version {fields['version']}. Upgrade bicap-live.")
        return SessionSettings.model_validate(fields)
    except (json.JSONDecodeError, UnicodeDecodeError, ValidationError, KeyError, TypeError) as error:
        raise UserError(f"{path / SETTINGS} is damaged.") from error


def read_records(path: Path) -> list[Trial | Revision]:
    """Trials and revisions in the order they were made."""
    records: list[Trial | Revision] = [*_read_lines(path / TRIALS, Trial), *_read_lines(path / REVISIONS, Revision)]
    return sorted(records, key=lambda record: record.number if isinstance(record, Trial) else record.after_trial + 0.5)


def read_calibration(path: Path) -> tuple[np.ndarray, np.ndarray | None] | None:
    """The embeddings that the saved calibration was fitted on, and the MVNN matrix of a model that has one."""
    if not (path / CALIBRATION).exists():
        return None
    try:
        with np.load(path / CALIBRATION, allow_pickle=False) as saved:
            return saved["window"], saved.get("mvnn")
    except Exception as error:  # zip and NumPy raise all kinds for a damaged file
        raise UserError(f"{path / CALIBRATION} is damaged. Delete it to calibrate afresh.") from error


def _read_lines(path: Path, kind: type[Trial] | type[Revision]) -> Iterator[Trial | Revision]:
    """A last line without its end was cut short by a power loss, and is left out."""
    for number, line in enumerate(path.read_bytes().split(b"\n")[:-1], 1):
        try:
            yield kind.from_json(json.loads(line))
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{path}, line {number} is damaged.") from error


def _end_last_line(path: Path) -> None:
    if path.exists():
        with path.open("r+b") as file:
            file.truncate(file.read().rfind(b"\n") + 1)


def _first_free(path: Path) -> Path:
    names = (path if n == 1 else path.with_name(f"{path.stem}-{n}{path.suffix}") for n in count(1))
    return next(name for name in names if not name.exists())

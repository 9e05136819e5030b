"""`bicap bids`: a session's recordings as a BIDS data set, through MNE-BIDS."""

import json
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, groupby, repeat
from pathlib import Path
from typing import Any, TypeVar

import mne_bids
import pandas as pd

from realtime.decoding.records import Record, Trial
from realtime.errors import UserError
from realtime.files import require_writable_folder
from realtime.messages import logger
from realtime.recordings.recording import Recording
from realtime.reporting.bids_remarks import Remark, remarks_in
from realtime.reporting.bids_run import read_tsv, write_run, write_tsv
from realtime.store.controls import Control
from realtime.store.layout import CONTROLS, TRIALS
from realtime.store.session import SavedSession
from realtime.store.settings import read_settings

log = logger(__name__)

_Line = TypeVar("_Line")


def export_bids(
    folder: Path, root: Path, subject: str, session: str | None, task: str, mains_hz: float | None
) -> list[Path]:
    """Each stretch of EEG becomes a run. An existing data set is added to, and nothing in it is replaced.

    The runs reach the data set only once all are written, so a failure leaves nothing behind.
    """
    for name, label in (("subject", subject), ("session", session), ("task", task)):
        if label is not None and not re.fullmatch(r"[A-Za-z0-9]+", label):
            raise UserError(f"BIDS allows only letters and digits in the {name}, unlike '{label}'.")
    saved, unreadable = _salvaged(folder), list[str]()
    require_writable_folder(root)
    place = mne_bids.BIDSPath(subject, session, task, datatype="eeg", root=root)
    if any(file.suffix != ".json" for file in place.directory.glob(f"{place.basename}_run-*_eeg.*")):
        raise UserError(
            f"{root} already has {place.basename}. Name another participant (--subject) or visit (--session)."
        )
    labels, software = saved.labels(), saved.settings.software
    with _staged(root, place.basename) as stage:
        headers = [
            write_run(recording, place.copy().update(root=stage, run=run), labels, mains_hz, software, remarks)
            for run, (recording, remarks) in enumerate(_with_remarks(saved.recordings(unreadable)), 1)
        ]
        if not headers:
            raise UserError(" ".join(unreadable) or f"{folder} has no recording to export.")
        _merge(stage, root)
    if unreadable:
        raise UserError(f"{' '.join(unreadable)} {len(headers)} other runs were written.")
    return [root / header.relative_to(stage) for header in headers]


def _with_remarks(recordings: Iterable[Recording]) -> Iterator[tuple[Recording, list[Remark]]]:
    for path, stretches in groupby(recordings, key=lambda recording: recording.path):
        yield from zip(stretches, chain(remarks_in(path), repeat([])), strict=False)


def _salvaged(folder: Path) -> SavedSession:
    """The EEG does not depend on the session's records. They only name its pictures, and in version 1 its files."""
    settings = read_settings(folder)
    try:
        return SavedSession.read(folder)
    except UserError as error:
        log.warning("%s The EEG is exported all the same.", error)
    trials: list[Record] = [*_sound_lines(folder / TRIALS, Trial.from_dict)]
    return SavedSession(folder, settings, trials, list(_sound_lines(folder / CONTROLS, Control.model_validate)), None)


def _sound_lines(path: Path, parse: Callable[[Any], _Line]) -> Iterator[_Line]:
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            yield parse(json.loads(line))


@contextmanager
def _staged(root: Path, name: str) -> Iterator[Path]:
    """A hidden data set within `root`. One that a killed export has left is cleared."""
    stage, existed = root / f".{name}.partial", root.exists()
    shutil.rmtree(stage, ignore_errors=True)
    try:
        yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)
        if not existed:
            with suppress(OSError):
                root.rmdir()


def _merge(stage: Path, root: Path) -> None:
    """The data set's own files stay, and its lists of participants and scans get the new rows."""
    files = [file for file in stage.rglob("*") if file.is_file() and file.suffix != ".lock"]
    for file in sorted(files, key=lambda file: (file.parent.name == "eeg", file.name.endswith("_eeg.vhdr"))):
        target = root / file.relative_to(stage)
        target.parent.mkdir(parents=True, exist_ok=True)
        if file.parent.name == "eeg" or not (target.exists() or _has_counterpart(target)):
            file.replace(target)
        elif file.suffix == ".tsv":
            _add_rows(read_tsv(file), target)


def _has_counterpart(target: Path) -> bool:
    """BIDS allows one README, under any suffix."""
    return target.name == "README" and any(target.parent.glob("README*"))


def _add_rows(new: pd.DataFrame, target: Path) -> None:
    key = new.columns[0]
    try:
        old = read_tsv(target)
        added = new[~new[key].isin(old[key])].reindex(columns=old.columns)
    except (ValueError, KeyError) as error:
        raise UserError(f"{target} is not a BIDS table with the column {key}. Mend it, or delete it.") from error
    if len(added):
        write_tsv(target, pd.concat([old, added]))

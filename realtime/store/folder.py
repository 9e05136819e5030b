"""Writes a session folder."""

import io
import json
import logging
import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from realtime.decoding.outputs import Fitted, Learnt, SavedFit
from realtime.decoding.records import Early, Record, Revision, Trial
from realtime.errors import UserError
from realtime.files import sha256, write_atomically
from realtime.models.model import Model
from realtime.recordings.append_file import AppendFile, end_last_line
from realtime.scoring.insights import Insights
from realtime.scoring.spreadsheet import csv_bytes, csv_lines
from realtime.scoring.summaries import Summary
from realtime.scoring.trial_table import TrialRow
from realtime.store import layout
from realtime.store.controls import Control
from realtime.store.safe_folder import SafeFolder
from realtime.store.settings import SessionSettings, read_settings

_LOG_FORMAT = logging.Formatter("%(asctime)s %(levelname)s %(message)s")
_RECORD_FILES = {Trial: layout.TRIALS, Revision: layout.REVISIONS, Early: layout.EARLY}
_SMALL_FILES = (
    layout.SETTINGS, layout.MODEL_COPY, layout.START, layout.CALIBRATION, layout.INSIGHTS, layout.LEARNT_MODEL,
)  # fmt: skip
_LEFT_BEHIND = "The session has moved to {}. This folder has only its beginning."
# Keeps room for the summary, which must be able to say that the disk was full.
_RESERVE, _RESERVE_BYTES = ".reserve", 65_536


class SessionFolder:
    """Appends records as they come. Once it is open, a failing disk is logged and never raised.

    With no `settings` it carries on in an existing folder. If the settings name no model file, a copy of `model`
    is kept in the folder, so that the session can be resumed and decoded again.
    """

    def __init__(self, path: Path, settings: SessionSettings | None, model: Model | None = None) -> None:
        self._resumed = settings is None
        if settings is not None:
            layout.require_unused(path)
            path.mkdir(parents=True, exist_ok=True)
        self.safe = SafeFolder(path, need_their_start=(layout.SCORES, layout.INPUTS))
        if settings is not None:
            self._write_settings(settings, model)
        self.settings = read_settings(path)
        self.session_id = self.settings.id
        for name in _SMALL_FILES:
            self.safe.remember(name)
        for recording in layout.recording_files(self.path):
            with suppress(PermissionError):
                self.safe.open(recording.name, resume=True)
        self._records = {kind: self.lines(name) for kind, name in _RECORD_FILES.items()}
        self._controls = self.lines(layout.CONTROLS)
        self._table: AppendFile | None = None
        if settings is not None:
            self.start_table()
        self._log = self.safe.open(layout.LOG, resume=self._resumed)
        self._logging, self._writing_log = threading.RLock(), False
        self._reserve = self.path / _RESERVE
        with suppress(OSError):
            self._reserve.write_bytes(os.urandom(_RESERVE_BYTES))

    @property
    def path(self) -> Path:
        return self.safe.path

    @property
    def files(self) -> list[AppendFile]:
        return self.safe.files

    def lines(self, name: str) -> AppendFile:
        """A file of lines, which is synced and closed with the folder."""
        end_last_line(self.path / name)
        return self.safe.open(name, resume=self._resumed)

    def append(self, record: Record | Early, line: str) -> None:
        self._records[type(record)].append(f"{line}\n".encode())

    def start_table(self, earlier: Iterable[TrialRow] = ()) -> None:
        """Write `trials.csv` afresh. The session goes on without it if it cannot, as when a spreadsheet has it open."""
        try:
            write_atomically(self.path / layout.TRIAL_TABLE, csv_bytes(TrialRow._fields, earlier))
            self._table = self.safe.open(layout.TRIAL_TABLE, resume=True)
        except OSError as error:
            self.safe.give_up(layout.TRIAL_TABLE, error.strerror or str(error))

    def append_row(self, row: TrialRow) -> None:
        if self._table is not None:
            self._table.append(csv_lines([row]))

    def append_control(self, control: Control) -> None:
        self._controls.append(f"{control.model_dump_json(exclude_defaults=True)}\n".encode(), essential=True)

    def append_message(self, message: logging.LogRecord) -> None:
        """Any thread may call it. The log file logs its own failures, which must not come back in."""
        with self._logging:
            if not self._writing_log:
                self._writing_log = True
                try:
                    self._log.append(f"{_LOG_FORMAT.format(message)}\n".encode(errors="replace"))
                finally:
                    self._writing_log = False

    def save_insights(self, insights: Insights) -> None:
        self._save_arrays(layout.INSIGHTS, asdict(insights))

    def save_calibration(self, fitted: Fitted) -> None:
        """The calibration's window and its whitener are for other programs. A later session needs only the rest."""
        arrays = {"window": fitted.calibration.window, **asdict(fitted.calibration.fitted.whitener)}
        self._save_arrays(layout.CALIBRATION, arrays | fitted.saved.to_arrays())

    def save_start(self, start: SavedFit) -> None:
        """The earlier session's own file may change or go, and this one must be repeatable."""
        self._save_arrays(layout.START, start.to_arrays())

    def save_model(self, learnt: Learnt) -> None:
        self.safe.replace(layout.LEARNT_MODEL, learnt.content)

    def save_settings(self, settings: SessionSettings) -> None:
        self.settings = settings
        self.safe.replace(layout.SETTINGS, settings.model_dump_json(indent=1).encode())

    def save_summary(self, summary: Summary) -> Summary:
        """The last thing to be written. It gives the summary with all that the disk has lost."""
        self._stop_writing()
        self.safe.replace(layout.SUMMARY, _summary_json(self._with_losses(summary)))
        summary = self._with_losses(summary)
        if self.path != self.safe.origin:
            # What has stayed behind must not pass for the whole session.
            left = {"incomplete": (_LEFT_BEHIND.format(self.path),)}
            with suppress(OSError):
                write_atomically(self.safe.origin / layout.SUMMARY, _summary_json(summary.model_copy(update=left)))
        return summary

    def close(self) -> None:
        self._stop_writing()
        self.safe.close()

    def _stop_writing(self) -> None:
        with self._logging:
            self._writing_log = True
        for file in self.files:
            file.close()
        with suppress(OSError):
            self._reserve.unlink()

    def _with_losses(self, summary: Summary) -> Summary:
        lost = self.safe.losses()
        news = {
            "incomplete": (*summary.incomplete, *lost),
            "notes": (*summary.notes, *self.safe.notes),
            "moved_to": None if self.path == self.safe.origin else str(self.path),
        }
        return summary.model_copy(
            update={"lost_writes": sum(lost.values()), **{name: value for name, value in news.items() if value}}
        )

    def _write_settings(self, settings: SessionSettings, model: Model | None) -> None:
        if model is not None and "model" not in settings.sources:
            write_atomically(copy := self.path.resolve() / layout.MODEL_COPY, model.to_bytes())
            sources, hashes = settings.sources | {"model": str(copy)}, settings.hashes | {"model": sha256(copy)}
            settings = settings.model_copy(update={"sources": sources, "hashes": hashes})
        with (self.path / layout.SETTINGS).open("x", encoding="utf-8") as file:
            file.write(settings.model_dump_json(indent=1))

    def _save_arrays(self, name: str, arrays: dict[str, Any]) -> None:
        buffer = io.BytesIO()
        np.savez(buffer, **arrays)
        self.safe.replace(name, buffer.getvalue())


def require_saved(summary: Summary, folder: Path) -> None:
    if summary.lost_writes:
        raise UserError(f"Not all of the session could be saved in {folder}. {' '.join(summary.incomplete)}")


def require_in_place(summary: Summary, folder: Path) -> None:
    require_saved(summary, folder)
    if summary.moved_to is not None:
        raise UserError(f"The session's own folder could not be written. All of it is in {folder} instead.")


def require_not_left_behind(summary: Summary | None, folder: Path) -> None:
    """Carrying on in the beginning would make two sessions of one id, with other trials under the same numbers."""
    moved_to = None if summary is None else summary.moved_to
    if (
        summary
        and moved_to
        and _LEFT_BEHIND.format(moved_to) in summary.incomplete
        and layout.is_session(Path(moved_to))
    ):
        raise UserError(f"{folder} has only the session's beginning. Resume {moved_to}, which it has moved to.")


def _summary_json(summary: Summary) -> bytes:
    return json.dumps(summary.to_dict(), indent=1).encode()

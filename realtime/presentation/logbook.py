"""A presentation's folder: its settings, and one line for all that was shown, answered and missed."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from realtime.errors import UserError
from realtime.files import lock_folder
from realtime.models.archive import Frozen
from realtime.presentation.attention import Attention
from realtime.presentation.settings import Paradigm
from realtime.recordings.append_file import AppendFile, end_last_line
from realtime.stimuli.table import StimulusTable
from realtime.store.layout import require_unused

_SETTINGS, _EVENTS = "presentation.json", "presentation.jsonl"


class PresentationSettings(Frozen):
    version: int = 1
    stimuli: Path
    markers: tuple[str, ...]
    paradigm: Paradigm


def read_presentation(folder: Path) -> PresentationSettings:
    try:
        return PresentationSettings.model_validate_json((folder / _SETTINGS).read_bytes())
    except (FileNotFoundError, ValidationError) as error:
        raise UserError(f"{folder} is not a presentation's folder: its {_SETTINGS} is missing or damaged.") from error


def folder_beside(session: Path) -> Path:
    """Where the guided session keeps its presenter's log."""
    return session.with_name(f"{session.name}_presentation")


def read_events(folder: Path) -> list[dict[str, Any]]:
    """A last line without its end is left out."""
    try:
        return [dict(json.loads(line)) for line in (folder / _EVENTS).read_bytes().split(b"\n")[:-1]]
    except (ValueError, TypeError) as error:
        raise UserError(f"{folder / _EVENTS} is damaged.") from error


class Logbook:
    """`position` is the first place in the order that has not been shown. `attention` includes earlier runs."""

    def __init__(self, folder: Path, table: StimulusTable, paradigm: Paradigm, *, resume: bool) -> None:
        self.folder, self.position = folder, 0
        self.settled: set[str] = set()
        self.attention = Attention()
        if resume:
            if read_presentation(folder).markers != tuple(table.stimuli):
                raise UserError(f"{table.path} has other markers than when the presentation in {folder} began.")
        else:
            require_unused(folder)
            folder.mkdir(parents=True, exist_ok=True)
        self._lock = lock_folder(folder, "presenter")
        if resume:
            self._catch_up()
        else:
            settings = PresentationSettings(
                stimuli=table.path.resolve(), markers=tuple(table.stimuli), paradigm=paradigm
            )
            (folder / _SETTINGS).write_text(settings.model_dump_json(indent=1), encoding="utf-8")
        self._file = AppendFile(folder / _EVENTS, resume=resume)

    def note(self, event: str, time_s: float, **fields: Any) -> None:
        self._take(entry := {"event": event, "time": time_s, **fields})
        self._file.append(f"{json.dumps(entry)}\n".encode())

    def close(self) -> None:
        self._file.close()
        self._lock.release()

    def require_saved(self) -> None:
        """Close it first."""
        if self._file.gone:
            raise UserError(f"The log {self._file.path} has been deleted or moved, or its disk has gone.")
        if lost := self._file.lost_records:
            raise UserError(f"The log {self._file.path} lacks {lost} lines: {self._file.fault}.")

    def _catch_up(self) -> None:
        end_last_line(self.folder / _EVENTS)
        for entry in read_events(self.folder):
            self._take(entry)

    def _take(self, entry: dict[str, Any]) -> None:
        if entry["event"] == "picture":
            self.position = entry["position"] + 1
        elif entry["event"] == "settled":
            self.settled.add(entry["marker"])
        elif entry["event"] == "response":
            self.attention = self.attention.after(entry["answer"], target=entry["target"])

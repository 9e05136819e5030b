"""`inputs.jsonl`: all that a live session told its Pipeline besides samples, each at its place among the samples.

With the recording, that is enough to repeat the session exactly.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from realtime.decoding import inputs
from realtime.eeg.stream import Chunk, Marker
from realtime.errors import UserError
from realtime.recordings.append_file import AppendFile
from realtime.store.layout import INPUTS, recording_files
from realtime.store.saved import read_lines


@dataclass(frozen=True)
class NextStream:
    """Stands for `Started`. The stream's description and its rig are in the recording."""


@dataclass(frozen=True)
class GalleryFile:
    """Stands for `Candidates`. No `path` means the model's own gallery."""

    path: str | None
    sha256: str | None


_KINDS: dict[str, Any] = {
    "begun": inputs.Begun,
    "finished": inputs.Finished,
    "started": NextStream,
    "ended": inputs.Ended,
    "silence": inputs.Silence,
    "offset": inputs.ClockOffset,
    "marker": Marker,
    "orphan": inputs.Orphan,
    "adaptive": inputs.Adaptive,
    "pause": inputs.Pause,
    "continue": inputs.Continue,
    "recalibrate": inputs.Recalibrate,
    "gallery": GalleryFile,
    "mark_bad": inputs.MarkBad,
    "mark_good": inputs.MarkGood,
    "note": inputs.Note,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}

Noted = inputs.Input | NextStream | GalleryFile


@dataclass(frozen=True)
class Entry:
    """`item` came when the EEG stream of that time had sent `after_samples`."""

    after_samples: int
    item: Noted


class Journal:
    def __init__(self, file: AppendFile, recording: Path) -> None:
        self._file, self._recording, self._samples = file, recording.name, 0

    def add(self, item: inputs.Input) -> None:
        if isinstance(item, Chunk):
            self._samples += len(item.stamps_s)
            return
        noted: Noted = item
        if isinstance(item, inputs.Started):
            noted = NextStream()
        elif isinstance(item, inputs.Candidates):
            noted = GalleryFile(item.path, item.sha256)
        line = {"input": _NAMES[type(noted)], "after_samples": self._samples, **asdict(noted)}
        if isinstance(item, inputs.Begun):
            line["recording"] = self._recording
        self._file.append(f"{json.dumps(line)}\n".encode())
        if isinstance(item, inputs.Started):
            self._samples = 0


def read_journal(folder: Path) -> dict[str, list[Entry]]:
    """The entries of each recording, by its file name. A recording of format version 1 has none."""
    runs: dict[str, list[Entry]] = {}
    for recording, entry in read_lines(folder / INPUTS, _parse) if (folder / INPUTS).exists() else ():
        if recording is not None:
            current = runs[recording] = []
        elif not runs:
            raise UserError(f"{folder / INPUTS}, line 1 is damaged.")
        current.append(entry)
    return runs


def recordings_with_eeg(folder: Path) -> list[Path]:
    """Without those of runs that were ended while they waited for the amplifier, unless there is no other."""
    files, idle = recording_files(folder), set()
    with suppress(UserError):  # the recordings can be read without their journal
        for name, entries in read_journal(folder).items() if len(files) > 1 else ():
            kinds = {type(entry.item) for entry in entries}
            if inputs.Finished in kinds and NextStream not in kinds:
                idle.add(name)
    return [file for file in files if file.name not in idle] or files


def _parse(fields: dict[str, Any]) -> tuple[str | None, Entry]:
    kind, after_samples, recording = fields.pop("input"), fields.pop("after_samples"), fields.pop("recording", None)
    return recording, Entry(int(after_samples), _KINDS[kind](**fields))

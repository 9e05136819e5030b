"""Reads XDF: LabRecorder's files and this program's own."""

import io
import logging
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import pyxdf

from realtime.eeg.channels import is_eeg_stream, is_marker_stream
from realtime.eeg.header import describe
from realtime.eeg.markers import RESULTS_STREAM, MarkerSamples
from realtime.eeg.offsets import ClockOffsets
from realtime.eeg.rig import Rig
from realtime.eeg.stream import Marker, StreamDescription
from realtime.errors import UserError, listing
from realtime.recordings.recording import Recording
from realtime.recordings.xdf_writer import RECORDER

# pyxdf logs a traceback for what it recovers from, such as a file that ends early.
logging.getLogger("pyxdf").setLevel(logging.CRITICAL)

_MAGIC = b"XDF:"
_LARGEST_CHUNK_BYTES = 16_000_000


@dataclass(frozen=True)
class _Stream:
    description: StreamDescription
    values: np.ndarray
    stamps_s: np.ndarray
    offsets: ClockOffsets

    def local(self, time_s: float) -> float:
        return time_s + self.offsets.at(time_s)


def read_xdf(path: Path, rig: Rig) -> list[Recording]:
    """One recording for each time the EEG stream started."""
    streams, saved = _load(path)
    rig = rig.over(saved)
    parts = _choose(path, streams, rig.eeg, "EEG")
    if not parts:
        wanted = f"named '{rig.eeg}'" if rig.eeg else "of type EEG"
        raise UserError(f"{path} has no stream {wanted} with samples. {_inventory(streams)} Choose with --eeg.")
    starts_s = [part.local(part.stamps_s[0]) for part in parts]
    markers: list[list[Marker]] = [[] for _ in parts]
    marker_streams = _choose(path, streams, rig.markers, "marker")
    adaptive = any(stream.description.adaptive for stream in marker_streams)
    for stream in marker_streams:
        for marker in MarkerSamples(stream.description.sfreq).markers(stream.values[:, 0], stream.stamps_s):
            index = max(bisect_right(starts_s, stream.local(marker.time_s)) - 1, 0)
            markers[index].append(Marker(stream.offsets.translate(marker.time_s, parts[index].offsets), marker.text))
    return [
        Recording(
            path, p.description, p.values, p.stamps_s, tuple(m), p.stamps_s[0] - (s - starts_s[0]), saved, adaptive
        )
        for p, m, s in zip(parts, markers, starts_s, strict=True)
    ]


def _load(path: Path) -> tuple[list[_Stream], Rig]:
    """Own files keep their raw stamps and are corrected as they were live. pyxdf synchronises the others."""
    with path.open("rb") as file:
        own = f"<recorder>{RECORDER}</recorder>".encode() in file.read(256)
    try:
        loaded, header = pyxdf.load_xdf(_whole_chunks(path), synchronize_clocks=not own, dejitter_timestamps=False)
        saved = Rig.model_validate_json(header["info"]["rig"][0]) if own else Rig()
        streams = [
            _Stream(
                description := describe(_element("info", stream["info"])),
                np.array(stream["time_series"], object) if description.textual else stream["time_series"],
                stream["time_stamps"],
                ClockOffsets(stream["clock_times"], stream["clock_values"]) if own else ClockOffsets(),
            )
            for stream in loaded
            if len(stream["time_stamps"])
        ]
    except Exception as error:  # pyxdf raises all kinds for a damaged file
        raise UserError(f"The recording {path} is damaged or is not XDF: {error}") from error
    return [stream for stream in streams if stream.description.name != RESULTS_STREAM], saved


def _whole_chunks(path: Path) -> Path | io.BytesIO:
    """Without a last chunk that was cut short, which pyxdf would fill up with values that were never recorded."""
    size = path.stat().st_size
    with path.open("rb") as file:
        start = end = len(_MAGIC) if file.read(len(_MAGIC)) == _MAGIC else size
        while end < size:
            start, width = end, file.read(1)[0]
            if width not in (1, 4, 8):
                return path  # damage in the middle, from which pyxdf recovers at the next boundary
            end = file.seek(min(start + 1 + width + int.from_bytes(file.read(width), "little"), size + 1))
        file.seek(0)
        return path if end == size or size - start > _LARGEST_CHUNK_BYTES else io.BytesIO(file.read(start))


def _choose(path: Path, streams: list[_Stream], name: str | None, role: str) -> list[_Stream]:
    """The streams that fill a role, which must take turns: a restart is fine, a rival is not."""
    fits, flag = (is_eeg_stream, "--eeg") if role == "EEG" else (is_marker_stream, "--markers")
    chosen = [s for s in streams if (s.description.name == name if name else fits(s.description))]
    chosen.sort(key=lambda stream: stream.local(stream.stamps_s[0]))
    overlap = any(a.local(a.stamps_s[-1]) > b.local(b.stamps_s[0]) + 1 for a, b in pairwise(chosen))
    names = sorted({stream.description.name for stream in chosen})
    if len(names) > 1:
        raise UserError(f"{path} has several {role} streams: {listing(names)}. Choose one with {flag}.")
    if overlap and role == "EEG":
        raise UserError(f"{path} has two EEG streams named '{names[0]}' that run at the same time.")
    return chosen


def _inventory(streams: list[_Stream]) -> str:
    names = listing(f"'{stream.description.name}' ({stream.description.kind})" for stream in streams)
    return f"It has {names or 'no samples at all'}."


def _element(tag: str, content: Any) -> Element:
    """Undo pyxdf's conversion of a header to nested lists."""
    element = Element(tag)
    if isinstance(content, Mapping):
        lists = {name: children for name, children in content.items() if isinstance(children, list)}
        element.extend([_element(name, child) for name, children in lists.items() for child in children])
    elif isinstance(content, str):
        element.text = content
    return element

"""The `events.tsv` of an exported run."""

import re
from collections import Counter
from collections.abc import Sequence

import pandas as pd

from realtime.decoding.inputs import MarkBad, MarkGood, Note
from realtime.eeg.markers import canonical_marker
from realtime.epochs.bad_spans import BadSpan, is_break
from realtime.recordings.bids_events import SOURCE_MARKER
from realtime.recordings.events import recording_events
from realtime.recordings.recording import Recording
from realtime.reporting.bids_remarks import Remark
from realtime.reporting.bids_timeline import LONGEST_FILL_S, Timeline

COLUMNS = {
    "onset": {"Description": "When the picture appeared, from the first sample.", "Units": "s"},
    "duration": {"Description": "Of a hole or a bad span. 0 for a marker.", "Units": "s"},
    "trial_type": {"Description": "The picture's id, or else the marker. BAD_samples_lost covers a hole's filler."},
    "value": {
        "Description": "The marker's code. Markers of text, and other events, are numbered after the highest code."
    },
    "sample": {"Description": "The onset in samples, from 0."},
    SOURCE_MARKER: {"Description": "The marker itself. %XX stands for a byte that a TSV file cannot hold."},
    "remark": {"Description": "The operator's note, or the electrode that they marked bad or good again."},
}
_REMARKS = {MarkBad: "operator_marked_bad", MarkGood: "operator_marked_good", Note: "operator_note"}
_NO_EVENT = {"", "0", "-1", "nan"}
_HOLE = "BAD_samples_lost"
_UNSAFE = re.compile(r'^[=+@-]|[%"]|[^\S ]|[\x00-\x1f]|(?<=^n)/(?=a$)')


def event_table(
    recording: Recording, timeline: Timeline, labels: dict[str, str], remarks: Sequence[Remark] = ()
) -> pd.DataFrame:
    """Trigger codes are events too. Each is moved by the display offset to when the picture appeared."""
    sfreq, offset_s = recording.stream.sfreq, recording.rig.display_offset_ms / 1000
    spans = [(timeline.place(row) - count, count / sfreq, _HOLE, "n/a") for row, count in timeline.fills.items()]
    for remark in remarks:
        text = remark.item.text if isinstance(remark.item, Note) else remark.item.electrode
        sample = min(timeline.place(remark.row), timeline.length - 1)
        spans.append((sample, 0.0, _REMARKS[type(remark.item)], plain(text)))
    shown = []
    for event in recording_events(recording, timeline.times_s, margin_s=LONGEST_FILL_S):
        if isinstance(event, BadSpan):
            name = "BAD boundary" if is_break(event.text) else re.sub(r"(?i)^bad$", "BAD_", plain(event.text))
            spans.append((timeline.place_at(event.time_s), event.duration_s, name, "n/a"))
        elif (marker := canonical_marker(event.text)) not in _NO_EVENT:
            shown.append((timeline.place_at(event.time_s + offset_s), marker))
    markers = sorted({marker for _, marker in shown})
    codes = {marker: int(marker) for marker in markers if re.fullmatch(r"[1-9]\d{0,8}", marker, re.ASCII)}
    others = dict.fromkeys([*(marker for marker in markers if marker not in codes), *(name for *_, name, _ in spans)])
    codes |= {text: code for code, text in enumerate(others, max(codes.values(), default=0) + 1)}
    kinds = {marker: plain(labels.get(marker, marker)) for marker in markers}
    taken = Counter(kinds.values())
    kinds = {marker: kind if taken[kind] == 1 else f"{kind}/{codes[marker]}" for marker, kind in kinds.items()}
    rows = [(sample / sfreq, 0.0, kinds[m], codes[m], sample, _escaped(m), "n/a") for sample, m in shown]
    rows += [(at / sfreq, length_s, name, codes[name], at, "n/a", text) for at, length_s, name, text in spans]
    table = pd.DataFrame(rows, columns=list(COLUMNS)).sort_values("sample", kind="stable")
    return table if remarks else table.drop(columns="remark")


def plain(text: str) -> str:
    """One cell of a TSV file, which a spreadsheet will not take for a formula."""
    text = re.sub(r'[\s"\x00-\x1f]+', " ", text).strip() or "unnamed"
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def _escaped(marker: str) -> str:
    return _UNSAFE.sub(lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), marker)

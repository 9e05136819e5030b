"""One stretch of EEG as a BIDS run in BrainVision's format.

MNE-BIDS holds all samples in memory, several times over. So it writes the run with two, and the rest follow in pieces.
"""

import csv
import json
import re
import warnings
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import mne
import mne_bids
import numpy as np
import pandas as pd

from realtime.eeg.channels import electrode_key, electrode_name, is_electrode
from realtime.eeg.stream import Channel
from realtime.eeg.triggers import trigger_columns
from realtime.eeg.units import likely_gain, microvolts_per
from realtime.files import write_atomically
from realtime.messages import logger
from realtime.recordings.bids_events import SOURCE_MARKER
from realtime.recordings.bids_files import SIMULATED_NOTE
from realtime.recordings.recording import Recording
from realtime.recordings.samples import block_rows
from realtime.reporting.bids_event_table import COLUMNS, event_table, plain
from realtime.reporting.bids_remarks import Remark, marked_rows
from realtime.reporting.bids_timeline import Timeline

log = logger(__name__)

_BODY = re.compile(r"[hv]?(eog)|(ecg|ekg)|(emg)", re.IGNORECASE)


def write_run(
    recording: Recording,
    place: Any,
    labels: dict[str, str],
    mains_hz: float | None,
    software: str,
    remarks: Sequence[Remark] = (),
) -> Path:
    """`place` is a `BIDSPath`. Trigger channels are not written, since their codes are the events."""
    stream, rig, timeline = recording.rig.apply(recording.stream), recording.rig, Timeline(recording)
    triggers = {*trigger_columns(recording.stream, rig.markers), *trigger_columns(stream, None)}
    kept = {column: channel for column, channel in enumerate(stream.channels) if column not in triggers}
    gains = [_microvolt_gain(channel, rig.unit) for channel in kept.values()]
    with mne.use_log_level("error"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Encountered unsupported non-voltage")
        info = _info(list(kept.values()), gains, stream.sfreq, mains_hz)
        stub = mne.io.RawArray(np.zeros((len(kept), 2)), info)
        header = Path(mne_bids.write_raw_bids(stub, place, format="BrainVision", allow_preload=True).fpath)
        steps = [one["cal"] * one["range"] for one in mne.io.read_raw_brainvision(header).info["chs"]]
    # A voltage is stored in steps of a volt, and anything else as the source gave it.
    factors = [c.scale if gain is None else 1e-6 * gain for c, gain in zip(kept.values(), gains, strict=True)]
    usable = _write_samples(header.with_suffix(".eeg"), recording, list(kept), np.divide(factors, steps), timeline)

    stem, marked = header.name.removesuffix("eeg.vhdr"), set(map(electrode_key, rig.bad))
    channels = read_tsv(header.with_name(f"{stem}channels.tsv"))
    by_operator = marked_rows(remarks, count := len(recording.samples))
    for row, (channel, gain) in enumerate(zip(kept.values(), gains, strict=True)):
        if gain is None and channel.unit:
            channels.loc[row, "units"] = plain(channel.unit)
        if channel.bad or electrode_key(channel.label) in marked or not usable[row]:
            channels.loc[row, "status"] = "bad"
        if spans := by_operator.get(electrode_key(channel.label)):
            times = (
                " to ".join(f"{timeline.place(end) / stream.sfreq:.1f}" for end in (s.start, s.stop)) for s in spans
            )
            channels.loc[row, "status_description"] = f"Marked bad by the operator from {' s, '.join(times)} s"
            if 2 * sum(map(len, spans)) > count or spans[-1].stop == count > spans[-1].start:
                channels.loc[row, "status"] = "bad"
        if not usable[row]:
            log.warning("%s holds no finite value in %s, so it is marked bad.", channel.label, recording.path.name)
    write_tsv(header.with_name(f"{stem}channels.tsv"), channels)
    if len(events := event_table(recording, timeline, labels, remarks)):
        write_tsv(header.with_name(f"{stem}events.tsv"), events)
        _write_json(header.with_name(f"{stem}events.json"), {name: COLUMNS[name] for name in events})
        _append_markers(header.with_suffix(".vmrk"), events[events["sample"].between(0, timeline.length - 1)])
    facts = {
        "EEGReference": stream.reference or "n/a",
        "Manufacturer": "n/a",  # MNE-BIDS names the maker of the file format
        "RecordingDuration": (timeline.length - 1) / stream.sfreq,
        "SoftwareVersions": software,
        "TaskDescription": "Pictures were shown one after another." + f" {SIMULATED_NOTE}" * stream.simulated,
    }
    _write_json(header.with_suffix(".json"), json.loads(header.with_suffix(".json").read_bytes()) | facts)
    return header


def _kind(channel: Channel) -> str:
    if is_electrode(channel):
        return "eeg"
    match = _BODY.match(channel.kind) or _BODY.match(channel.label)
    return "misc" if match is None else ("eog", "ecg", "emg")[(match.lastindex or 1) - 1]


def _microvolt_gain(channel: Channel, unit: str | None) -> float | None:
    """None for what is no voltage, such as an accelerometer. `unit` is that of the electrodes."""
    if _kind(channel) != "misc" or channel.kind.casefold() == "eeg":
        return likely_gain(channel, unit)
    return None if microvolts_per(channel.unit) is None else likely_gain(channel, None)


def _info(channels: list[Channel], gains: list[float | None], sfreq: float, mains_hz: float | None) -> Any:
    names = [plain(electrode_name(channel.label) if is_electrode(channel) else channel.label) for channel in channels]
    info = mne.create_info(names, sfreq, list(map(_kind, channels)))
    info["line_freq"] = mains_hz
    for described, gain in zip(info["chs"], gains, strict=True):
        if gain is not None:
            described["unit"] = mne.io.constants.FIFF.FIFF_UNIT_V
    return info


def _write_samples(
    path: Path, recording: Recording, columns: list[int], factors: np.ndarray, timeline: Timeline
) -> np.ndarray:
    """A hole is filled with the sample before it. Gives for each column whether it had any finite value."""
    count, usable = len(recording.samples), np.zeros(len(columns), bool)
    edges = sorted({*range(0, count, block_rows(recording.samples)), *timeline.fills, count})
    with path.open("wb") as file, np.errstate(over="ignore", invalid="ignore"):
        for start, stop in pairwise(edges):
            stored = (recording.samples[start:stop, columns] * factors).astype("<f4", order="C")
            usable |= np.isfinite(stored).any(axis=0)
            file.write(stored.tobytes())
            file.writelines([stored[-1].tobytes()] * timeline.fills.get(stop, 0))
    return usable


def _append_markers(path: Path, events: pd.DataFrame) -> None:
    """For programs that read the BrainVision files alone. Positions count from 1."""
    first = len(re.findall(r"^Mk\d+=", path.read_text("utf-8"), re.MULTILINE)) + 1
    rows = events[["trial_type", "value", "sample", SOURCE_MARKER]].itertuples(index=False)
    with path.open("a", encoding="utf-8") as file:
        for number, (kind, code, sample, marker) in enumerate(rows, first):
            text = "Comment," + kind.replace(",", r"\1") if marker == "n/a" else f"Stimulus,S{code:>3}"
            file.write(f"Mk{number}={text},{sample + 1},1,0\n")


def read_tsv(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False, encoding="utf-8-sig", quoting=csv.QUOTE_NONE)


def write_tsv(path: Path, table: pd.DataFrame) -> None:
    text = table.to_csv(sep="\t", index=False, na_rep="n/a", lineterminator="\n", quoting=csv.QUOTE_NONE)
    write_atomically(path, text.encode(errors="replace"))


def _write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=4) + "\n", "utf-8")

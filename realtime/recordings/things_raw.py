"""THINGS-EEG2's raw files: volts, with one-sample picture numbers in the row `stim`."""

from pathlib import Path
from typing import Any

import numpy as np

from realtime.eeg import things
from realtime.eeg.stream import Channel, Marker, StreamDescription
from realtime.errors import UserError
from realtime.recordings.pickles import read_pickled_dict
from realtime.recordings.recording import Recording

_TARGET = 99999


def open_things_raw(path: Path) -> dict[str, Any]:
    """The file's fields, checked, with its samples still on disk."""
    fields = read_pickled_dict(path, ("raw_eeg_data", "ch_names", "sfreq"))
    if np.ndim(fields["raw_eeg_data"]) != 2 or len(fields["raw_eeg_data"]) != len(fields["ch_names"]):
        raise UserError(f"{path} does not hold one row of samples for each of its channel names.")
    if "stim" not in list(fields["ch_names"]):
        raise UserError(f"{path} has no channel 'stim'.")
    return fields


def picture_numbers(fields: dict[str, Any]) -> np.ndarray:
    """The `stim` row without its targets."""
    codes = fields["raw_eeg_data"][list(fields["ch_names"]).index("stim")]
    return np.where(codes == _TARGET, 0, codes)


def read_things_raw(path: Path) -> Recording:
    """A target is no picture of the set, so it becomes a comment and starts no trial."""
    fields = open_things_raw(path)
    names, sfreq, rows = [str(name) for name in fields["ch_names"]], float(fields["sfreq"]), fields["raw_eeg_data"]
    samples = np.empty(rows.shape[::-1], np.float32)
    for column, name in enumerate(names):
        samples[:, column] = picture_numbers(fields) if name == "stim" else 1e6 * rows[column]
    channels = tuple(Channel(name, "stim" if name == "stim" else "EEG", "uV") for name in names)
    targets = (
        Marker(sample / sfreq, "Comment/target") for sample in np.flatnonzero(rows[names.index("stim")] == _TARGET)
    )
    stream = StreamDescription(path.name, sfreq, channels, reference=things.REFERENCE)
    return Recording(path, stream, samples, np.arange(len(samples)) / sfreq, tuple(targets), 0.0)

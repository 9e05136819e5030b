"""Whatever MNE reads: FIF, BrainVision, EDF, BDF, EEGLAB and more."""

from pathlib import Path

import mne
import numpy as np

from realtime.eeg.rig import Rig
from realtime.eeg.stream import Channel, Marker, StreamDescription
from realtime.errors import UserError
from realtime.recordings.recording import Recording

_SIMULATED = "bicap-live simulation"
_REFERENCE = ", reference "
_READ_BLOCK = 100_000


def read_with_mne(path: Path) -> Recording:
    try:
        raw = mne.io.read_raw(path, verbose="error")
        kinds = raw.get_channel_types()
        gains = np.array([1.0 if kind == "stim" else 1e6 for kind in kinds])
        samples = np.empty((raw.n_times, len(kinds)), np.float32)
        for start in range(0, raw.n_times, _READ_BLOCK):
            block = raw.get_data(start=start, stop=min(start + _READ_BLOCK, raw.n_times), verbose="error")
            samples[start : start + _READ_BLOCK] = block.T * gains
    except Exception as error:  # MNE's readers raise all kinds for a damaged file
        detail = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise UserError(f"The recording {path} cannot be read: {detail}") from error
    sfreq = float(raw.info["sfreq"])
    note = raw.info["description"] or ""
    simulated = note.startswith(_SIMULATED)
    stream = StreamDescription(
        name=path.name,
        sfreq=sfreq,
        channels=tuple(Channel(name, kind, "uV") for name, kind in zip(raw.ch_names, kinds, strict=True)),
        reference=note.partition(_REFERENCE)[2] or None if simulated else None,
        simulated=simulated,
    )
    stamps_s = np.arange(raw.n_times) / sfreq
    markers = []
    for onset_s, duration_s, text in zip(
        raw.annotations.onset - raw.first_time, raw.annotations.duration, raw.annotations.description, strict=True
    ):
        markers.append(Marker(float(onset_s), str(text)))
        if _is_break(text):
            # These formats have no stamps to show a hole, so the samples at one become missing values.
            first = max(round(onset_s * sfreq), 0)
            lost = round(duration_s * sfreq) if text == "BAD_ACQ_SKIP" else 0
            samples[first : first + max(lost, 1), [kind != "stim" for kind in kinds]] = np.nan
    return Recording(path, stream, samples, stamps_s, tuple(markers), 0.0, Rig(bad=tuple(raw.info["bads"])))


def _is_break(annotation: str) -> bool:
    return annotation in {"boundary", "BAD boundary", "BAD_ACQ_SKIP"} or annotation.startswith("New Segment")


def write_simulated_fif(path: Path, stream: StreamDescription, samples: np.ndarray, markers: list[Marker]) -> None:
    """Write microvolt samples with markers as annotations, under a note that says they are simulated."""
    info = mne.create_info([channel.label for channel in stream.channels], stream.sfreq, "eeg")
    info["description"] = f"{_SIMULATED}{_REFERENCE}{stream.reference}"
    raw = mne.io.RawArray(samples.T.astype(np.float64) * 1e-6, info, verbose="error")
    raw.set_annotations(mne.Annotations([m.time_s for m in markers], 0.0, [m.text for m in markers]))
    raw.save(path, verbose="error")

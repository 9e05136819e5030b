"""Short simulated runs in which two pictures evoke opposite responses."""

import numpy as np

from realtime.eeg.stream import Channel, Marker, StreamDescription
from realtime.recordings.mne_files import write_simulated_fif

CAP = ("O1", "O2", "P7", "P8")


def write_run(path, seed, *, cap=CAP, trials=40, sfreq=128.0, noise_uv=10.0):
    rng = np.random.default_rng(seed)
    onsets_s, shown = 1 + 0.7 * np.arange(trials), rng.permutation(np.arange(trials) % 2)
    times_s = np.arange(round((onsets_s[-1] + 2) * sfreq)) / sfreq
    response = (2 * shown - 1) @ np.exp(-(((times_s - onsets_s[:, None] - 0.2) / 0.04) ** 2))
    samples = rng.normal(0, noise_uv, (len(times_s), len(cap))) + 5 * response[:, None]
    stream = StreamDescription("run", sfreq, tuple(Channel(name, "EEG", "uV") for name in cap))
    markers = [Marker(onset_s, str(picture + 1)) for onset_s, picture in zip(onsets_s, shown, strict=True)]
    path.parent.mkdir(parents=True, exist_ok=True)
    write_simulated_fif(path, stream, samples.astype(np.float32), markers)
    return path

"""Electrodes that fail in a recording, and the alarms that a session would raise."""

from dataclasses import replace

import numpy as np

from realtime.decoding.inputs import Begun, Started
from realtime.eeg.stream import Chunk
from realtime.live.alarms.watch import Sight, Watch


def with_fault(recording, electrode, fault, start_s=0.0, stop_s=np.inf):
    samples = np.array(recording.samples[:], np.float32)
    column = [channel.label for channel in recording.stream.channels].index(electrode)
    times_s = np.arange(len(samples)) / recording.stream.sfreq
    rows = (times_s >= start_s) & (times_s < stop_s)
    noise = np.random.default_rng(column).normal(size=rows.sum())
    samples[rows, column] = {
        "flat": 0,
        "nan": np.nan,
        "railing": np.clip(3000 * np.sin(2 * np.pi * times_s[rows]) + noise, -1000, 1000),
        "loose": 1500 * noise,
        "humming": samples[rows, column] + 800 * np.sin(2 * np.pi * 50 * times_s[rows]),
    }[fault]
    return replace(recording, samples=samples)


def alarms_over(recording, setup):
    """For each change: the seconds of EEG by then, and the alarms that stand. It looks after every chunk."""
    pipeline, watch = setup.for_stream(recording.stream, recording.rig).pipeline(), Watch()
    changes, recorded_s = [(0.0, {})], 0.0
    for item in (Begun(), Started(recording.stream, recording.rig), *recording.replay(0.25)):
        list(pipeline.push(item))
        watch.add(item)
        recorded_s += len(item.samples) / recording.stream.sfreq if isinstance(item, Chunk) else 0
        watch.look(Sight(pipeline.intake, pipeline.decoder.latest, (), recorded_s, has_marker_stream=True))
        if (now := {alarm.part: alarm for alarm in watch.alarms}).keys() != changes[-1][1].keys():
            changes.append((recorded_s, now))
    return changes[1:]

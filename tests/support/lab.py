"""An amplifier and a stimulus program on real LSL sockets, and sessions that listen to them."""

import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import replace

import pylsl

from realtime.eeg.rig import Rig
from realtime.eeg.stream import Marker
from realtime.live.session import LiveSession
from realtime.lsl.outlets import eeg_outlet, marker_outlet
from realtime.lsl.text_streams import TextInlet

PATIENCE_S = 60


def until(condition, what="the condition"):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline_s, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


class Lab:
    """Streams a recording at 20 times its pace. Outlets close when they are set to None."""

    def __init__(self, stream, *, sample_format="float32", markers=True):
        self._stream, self._format = replace(stream, source_id=stream.source_id or "lab"), sample_format
        self.origin_s = self.marker_origin_s = pylsl.local_clock()
        self.eeg = self.markers = None
        self.start_eeg()
        if markers:
            self.start_markers()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.eeg = self.markers = None

    def start_eeg(self):
        self.eeg = eeg_outlet(self._stream, self._stream.name, sample_format=self._format)

    def start_markers(self):
        self.markers = marker_outlet("stimuli")

    def connected(self):
        for name in ("eeg", "markers"):
            assert getattr(self, name) is None or getattr(self, name).wait_for_consumers(PATIENCE_S)

    def send(self, items):
        for item in items:
            if isinstance(item, Marker) and self.markers is not None:
                numeric = self.markers.channel_format != pylsl.cf_string
                self.markers.push_sample([int(item.text) if numeric else item.text], self.marker_origin_s + item.time_s)
            elif not isinstance(item, Marker) and self.eeg is not None:
                self.eeg.push_chunk(item.samples, (self.origin_s + item.stamps_s).tolist())
                time.sleep(len(item.samples) / self._stream.sfreq / 20)


@contextmanager
def listening(setup, out, rig=None):
    session = LiveSession(setup, rig or Rig(), out)
    session.start()
    try:
        yield session
    finally:
        session.stop()
        session.result()


@contextmanager
def heard(name):
    """The list fills with what the stream carries."""
    found, opened = [], threading.Event()
    inlet = TextInlet(pylsl.resolve_byprop("name", name, timeout=PATIENCE_S)[0])
    thread = threading.Thread(target=lambda: found.extend(map(json.loads, inlet.texts(threading.Event(), opened.set))))
    thread.daemon = True
    thread.start()
    assert opened.wait(PATIENCE_S)
    yield found


def has_records(session, count):
    until(lambda: session.ended or sum(session.snapshot().counts.values()) >= count, f"{count} trial records")


def has_recorded(session, duration_s):
    until(lambda: session.ended or session.snapshot().recorded_s >= duration_s - 1e-6, f"{duration_s} s of EEG")


@contextmanager
def child(*arguments, log, **options):
    """`bicap` in a process of its own, which prints to the file `log`."""
    with log.open("w") as file:
        command = [sys.executable, "-m", "bicap", *map(str, arguments)]
        process = subprocess.Popen(command, stdout=file, stderr=file, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def line_count(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0

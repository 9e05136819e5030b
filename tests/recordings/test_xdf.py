import numpy as np
import pylsl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from realtime.eeg.rig import Rig
from realtime.errors import UserError
from realtime.recordings.reading import read_recordings
from realtime.recordings.xdf_writer import XdfWriter

SAMPLES = np.random.default_rng(0).normal(size=(1000, 3)).astype(np.float32)


def header(name, kind="EEG"):
    info = (
        pylsl.StreamInfo(name, kind, 3, 250, "float32", "")
        if kind == "EEG"
        else pylsl.StreamInfo(name, kind, 1, 0, "string", "")
    )
    return info.as_xml()


def write(path, names=("amp",), empty=()):
    """The amplifier's clock is 100 s behind the recorder's, and the markers' is 7 s ahead."""
    writer = XdfWriter(path, Rig(unit="mV"))
    for name in empty:
        writer.add_stream(header(name))
    markers = writer.add_stream(header("stimuli", "Markers"))
    writer.add_offset(markers, 107, -7)
    writer.add_samples(markers, np.array([["naïve".encode()]], object), np.array([109.0]))
    sizes = []
    for name in names:
        stream = writer.add_stream(header(name))
        writer.add_offset(stream, 0, 100)
        for start in range(0, 1000, 10):
            writer.add_samples(stream, SAMPLES[start : start + 10], np.arange(start, start + 10) / 250)
            sizes.append(path.stat().st_size)
    writer.close()
    return sizes


def test_clocks_rig_and_an_empty_namesake(tmp_path):
    write(tmp_path / "a.xdf", empty=["amp"])
    (recording,) = read_recordings(tmp_path / "a.xdf", Rig())
    np.testing.assert_array_equal(recording.samples, SAMPLES)
    assert [(marker.time_s, marker.text) for marker in recording.markers] == [(2.0, "naïve")]
    assert recording.rig.unit == "mV"


@given(share=st.floats(0.2, 1))
def test_a_file_cut_anywhere_keeps_every_whole_chunk(tmp_path_factory, share):
    path = tmp_path_factory.mktemp("cut") / "a.xdf"
    sizes = write(path)
    content = path.read_bytes()[: round(share * path.stat().st_size)]
    path.write_bytes(content)
    (recording,) = read_recordings(path, Rig())
    np.testing.assert_array_equal(recording.samples, SAMPLES[: 10 * sum(size <= len(content) for size in sizes)])


def test_two_amplifiers_need_a_choice(tmp_path):
    write(tmp_path / "a.xdf", names=("left", "right"))
    with pytest.raises(UserError, match=r"left, right.*--eeg"):
        read_recordings(tmp_path / "a.xdf", Rig())
    assert read_recordings(tmp_path / "a.xdf", Rig(eeg="right"))[0].stream.name == "right"

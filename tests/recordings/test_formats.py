"""One recording saved in every format gives the same epochs."""

import mne
import numpy as np
import pytest

from realtime.eeg.rig import Rig
from realtime.eeg.stream import Marker
from realtime.eeg.things import POSTERIOR
from realtime.epochs.outcomes import Epoch
from realtime.epochs.spec import make_spec
from realtime.errors import UserError
from realtime.recordings.reading import read_recordings
from tests.support.signals import noise, outcomes

SPEC = make_spec(POSTERIOR, (0, 1), (1, 30), None)
CLEAN = noise(POSTERIOR, duration_s=6)


def as_raw(markers=CLEAN.markers):
    raw = mne.io.RawArray(CLEAN.samples.T * 1e-6, mne.create_info(list(POSTERIOR), 250, "eeg"), verbose="error")
    return raw.set_annotations(mne.Annotations([m.time_s for m in markers], 0, [m.text for m in markers]))


def csv_text(delimiter=",", newline="\n"):
    codes = np.zeros(len(CLEAN.samples))
    codes[[round(marker.time_s * 250) for marker in CLEAN.markers]] = [int(m.text) for m in CLEAN.markers]
    rows = np.column_stack([1.7e9 + CLEAN.stamps_s, CLEAN.samples, codes])
    lines = [["timestamps", *POSTERIOR, "Marker0"], *([f"{value:.3f}" for value in row] for row in rows)]
    return "".join(delimiter.join(line) + newline for line in lines)


def assert_clean(path):
    (recording,) = read_recordings(path, Rig())
    found, expected = outcomes(SPEC, recording), outcomes(SPEC, CLEAN)
    assert [outcome.marker for outcome in found] == [outcome.marker for outcome in expected]
    np.testing.assert_allclose([o.data for o in found], [o.data for o in expected], atol=0.05)


@pytest.mark.parametrize("suffix", ["fif", "vhdr", "edf", "bdf"])
def test_formats_that_mne_reads(tmp_path, suffix):
    path = tmp_path / f"run_raw.{suffix}"
    if suffix == "fif":
        as_raw().save(path, verbose="error")
    else:
        prefix = "Stimulus/S" if suffix == "vhdr" else ""
        as_raw([Marker(m.time_s + 1e-5, prefix + m.text) for m in CLEAN.markers]).export(path, verbose="error")
    assert_clean(path)


@pytest.mark.parametrize(
    "text",
    [
        csv_text(),
        csv_text("\t", "\r\n") + "\r\n",
        "\ufeffRun 1\n\n" + csv_text(";").replace(".", ",").replace("timestamps", "Timestamps"),
        csv_text() + "1700000006.0,1.5",
    ],
    ids=["plain", "tabs", "spreadsheet", "cut short"],
)
def test_csv_as_it_is_really_saved(tmp_path, text):
    (tmp_path / "run.csv").write_bytes(text.encode())
    assert_clean(tmp_path / "run.csv")


def test_no_epoch_spans_the_join_of_two_recordings(tmp_path):
    mne.concatenate_raws([as_raw([Marker(5.5, "1")]), as_raw([Marker(2, "2")])]).save(
        tmp_path / "a_raw.fif", verbose="error"
    )
    found = outcomes(SPEC, read_recordings(tmp_path / "a_raw.fif", Rig())[0])
    assert [(outcome.marker, isinstance(outcome, Epoch)) for outcome in found] == [("1", False), ("2", True)]


@pytest.mark.parametrize("name", ["a.xdf", "a.fif", "a.edf", "a.vhdr", "a.set", "a.csv", "a.docx"])
@pytest.mark.parametrize("content", [b"", b"\x89 not a recording" * 40])
def test_a_damaged_file_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=name):
        read_recordings(tmp_path / name, Rig())


def test_a_real_eeglab_file(public_data):
    (recording,) = read_recordings(public_data / "formats" / "eeglab_data.set", Rig())
    assert (len(recording.stream.channels), recording.stream.sfreq) == (32, 128)
    assert sum(marker.text == "square" for marker in recording.markers) == 80
    assert 5 < recording.samples.std() < 100


def test_an_xdf_with_clock_resets_keeps_markers_with_their_eeg(public_data):
    (recording,) = read_recordings(public_data / "formats" / "clock_resets.xdf", Rig())
    times_s = np.array([marker.time_s for marker in recording.markers])
    assert len(times_s) == 175
    assert np.all(np.diff(times_s) >= 0)
    assert recording.stamps_s[0] - 1 < times_s[0] < times_s[-1] < recording.stamps_s[-1] + 1


@pytest.mark.parametrize(("name", "message"), [("minimal", "10 Hz"), ("empty_streams", "no stream of type EEG")])
def test_an_xdf_without_usable_eeg_says_what_it_has(public_data, name, message):
    with pytest.raises(UserError, match=message):
        read_recordings(public_data / "formats" / f"{name}.xdf", Rig())


def test_real_railing_electrodes_are_rejected(public_data):
    (recording,) = read_recordings(public_data / "muse-n170" / "sub-3_railing.csv", Rig())
    found = outcomes(make_spec(("TP9", "AF7", "AF8", "TP10"), (0, 0.6), (1, 30), None), recording)
    assert sum(outcome.status == "rejected" for outcome in found if not isinstance(outcome, Epoch)) > len(found) / 2

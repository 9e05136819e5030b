import pytest

from realtime.eeg.offsets import ClockOffsets
from realtime.eeg.rig import Rig, read_montage
from realtime.eeg.stream import Channel, StreamDescription
from realtime.errors import UserError


def stream(*labels, sfreq=500):
    return StreamDescription("amp", sfreq, tuple(map(Channel, labels)))


@pytest.mark.parametrize(
    "text",
    [
        "channel,electrode\nCh0,O1\n2,O2\n",
        "\ufeffOur cap\r\n\r\nElectrode;Channel\r\nO1;CH0\r\n;\r\nO2;2.0\r\n",
    ],
)
def test_a_montage_names_channels_by_label_or_position(tmp_path, text):
    (tmp_path / "cap.csv").write_bytes(text.encode())
    named = Rig(montage=read_montage(str(tmp_path / "cap.csv"))).apply(stream("Ch0", "Ch1", "Ch2"))
    assert [channel.label for channel in named.channels] == ["O1", "O2", "Ch2"]


def test_a_montage_for_another_amplifier_is_refused():
    with pytest.raises(UserError, match="names no channel of 'amp', which has Ch0"):
        Rig(montage=read_montage("biosemi64")).apply(stream("Ch0"))


def test_labels_can_tell_the_reference():
    assert Rig().apply(stream("EEG O1-CPz", "EEG O2-CPz")).reference == "CPz"
    assert Rig().apply(stream("EEG O1-REF", "EEG O2-REF")).reference is None


@pytest.mark.parametrize(
    ("description", "message"),
    [(stream("O1", sfreq=0), "regular"), (stream("O1", sfreq=16384), "5000 Hz"), (stream(*["O1"] * 513), "512")],
)
def test_limits(description, message):
    with pytest.raises(UserError, match=message):
        description.require_within_limits()


def test_a_marker_from_another_machine_lands_on_the_amplifiers_clock():
    markers, eeg = ClockOffsets([0, 10], [100.0, 100.004]), ClockOffsets([0], [-50.0])
    assert markers.translate(5, eeg) == pytest.approx(155)
    assert markers.translate(12, eeg) == pytest.approx(162.004)

"""THINGS-EEG2's preprocessed files."""

from pathlib import Path

from offline.datasets.things.folders import Root, require_order
from offline.datasets.things.part import TEST, TRAINING, Part, four_axes, sorted_part
from realtime.eeg.channels import electrode_name
from realtime.epochs.published import published_spec
from realtime.errors import UserError
from realtime.recordings.pickles import read_pickled_dict

WHITENED = {TRAINING: "train.pt", TEST: "test.pt"}
PREPROCESSED = {TRAINING: "preprocessed_eeg_training.npy", TEST: "preprocessed_eeg_test.npy"}


def preprocessed_part(root: Root, name: str, path: Path, split: str) -> Part:
    """An epoch's length tells the recipe. `times` does not: it includes a baseline that was cut off."""
    field = "eeg" if path.suffix == ".pt" else "preprocessed_eeg_data"
    fields = read_pickled_dict(path, (field, "ch_names"))
    data, channels = four_axes(path, fields[field]), tuple(electrode_name(str(label)) for label in fields["ch_names"])
    if data.shape[2] != len(channels) or data.shape[3] not in (100, 250):
        raise UserError(
            f"{path} has epochs of {data.shape[2]} × {data.shape[3]} and {len(channels)} channel names. "
            "THINGS-EEG2's have one row for each name, and 100 or 250 samples."
        )
    part = sorted_part(name, path, data, root.split_pictures(split), published_spec(channels, data.shape[3]))
    if "img" in fields:
        require_order(path, fields["img"], part.pictures)
    return part

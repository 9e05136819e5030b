"""THINGS-MEG: OpenNeuro's epochs, and BI-Cap's files made from them."""

import csv
from pathlib import Path
from typing import Any

import mne
import numpy as np

from offline.datasets.things.folders import Root
from offline.datasets.things.part import TEST, TRAINING, Blocks, Part, four_axes, sorted_part
from realtime.epochs.spec import EpochSpec, Recipe
from realtime.errors import UserError
from realtime.recordings.pickles import read_pickled_dict

_SFREQ = 200
_CATCH = 999999
_BLOCK = 256
_SMALLEST_SPREAD = 1e-3


def _spec(sensors: int, samples: int) -> EpochSpec:
    """BI-Cap's files name no sensors, so both layouts go by position."""
    names = tuple(f"MEG{number:03d}" for number in range(1, sensors + 1))
    window_s = (0, samples / _SFREQ)
    return EpochSpec(
        recipe=Recipe.THINGS_MEG, channels=names, window_s=window_s, band_hz=(0.1, 100), sfreq=_SFREQ, lead_s=0.1
    )


def converted_part(root: Root, name: str, path: Path) -> Part:
    fields = read_pickled_dict(path, ("eeg", "img"))
    if "ch_names" in fields and "Oz" in list(fields["ch_names"]):
        raise UserError(f"{path} holds EEG, not MEG. Use --dataset things-eeg2.")
    data = four_axes(path, fields["eeg"])
    return sorted_part(name, path, data, root.named_pictures(path, fields["img"]), _spec(*data.shape[2:]))


def fif_parts(root: Root, name: str, path: Path) -> dict[str, Part]:
    """The pictures that were shown repeatedly are the test set, and their concepts leave the training set."""
    epochs = _open(path)
    listed, concepts = (_column(root, list_name) for list_name in ("image_paths.csv", "image_concept_index.csv"))
    codes = epochs.events[:, 2]
    shown, counts = np.unique(codes[codes != _CATCH], return_counts=True)
    if len(listed) != len(concepts) or not 1 <= shown.min(initial=1) <= shown.max(initial=0) <= len(listed):
        raise UserError(
            f"{path} has picture numbers up to {shown.max(initial=0)}, image_paths.csv has {len(listed)} rows and "
            f"image_concept_index.csv {len(concepts)}. Use THINGS' own lists, which have no header."
        )
    test = shown[counts > 1]
    training = shown[~np.isin(concepts[shown - 1], concepts[test - 1])]
    kept = np.flatnonzero((epochs.times > -1e-6) & (epochs.times < 1 + 1e-6))
    # The published epochs are z-scored. Any in tesla would vanish in float16.
    spread = float(epochs.get_data(item=slice(0, _BLOCK), verbose="error").std())
    gain = 1 / spread if 0 < spread < _SMALLEST_SPREAD else 1.0

    def part(split: str, numbers: np.ndarray) -> Part:
        if not len(numbers):
            raise UserError(f"{path} has no {split} pictures: those of the test set are the ones that repeat.")
        rows = np.flatnonzero(np.isin(codes, numbers))

        def blocks() -> Blocks:
            for start in range(0, len(rows), _BLOCK):
                block = rows[start : start + _BLOCK]
                yield gain * epochs.get_data(item=block, verbose="error")[..., kept], numbers.searchsorted(codes[block])

        pictures = root.named_pictures(path, listed[numbers - 1])
        return Part(f"{name} {split}", (path,), pictures, _spec(len(epochs.ch_names), len(kept)), len(rows), blocks)

    return {TRAINING: part(TRAINING, training), TEST: part(TEST, test)}


def _open(path: Path) -> Any:
    try:
        epochs = mne.read_epochs(path, preload=False, verbose="error")
        epochs.get_data(item=[len(epochs) - 1], verbose="error")
    except Exception as error:  # MNE's readers raise all kinds for a damaged file
        raise UserError(f"{path} or one of its numbered parts is incomplete or damaged. Download it again.") from error
    if epochs.info["sfreq"] != _SFREQ:
        raise UserError(f"{path} is sampled at {epochs.info['sfreq']:g} Hz, not THINGS-MEG's {_SFREQ}.")
    return epochs


def _column(root: Root, name: str) -> np.ndarray:
    if not (found := root.find(name)):
        raise UserError(f"THINGS' {name} is not under {root.path}. Put it there, or name its folder with --images.")
    rows = csv.reader(found[0].read_text(encoding="utf-8-sig", errors="replace").splitlines())
    return np.array([row[0].strip() for row in rows if row])

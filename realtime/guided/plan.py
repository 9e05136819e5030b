"""Turns the guided session's choices into a setup, and into the commands of its helper processes."""

import os
import secrets
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from realtime.decoding.options import DecodingOptions
from realtime.eeg.rig import Rig
from realtime.errors import UserError, listing
from realtime.files import require_writable_folder
from realtime.guided.choices import Choices, Source, sessions_folder
from realtime.guided.pictures import stimulus_table
from realtime.learning.blank import PRESET as LEARNT_PRESET
from realtime.models.model import load_model
from realtime.presentation.settings import MARKER_STREAM
from realtime.recordings.reading import require_recordings
from realtime.simulation import watcher
from realtime.stimuli.table import StimulusTable
from realtime.store.layout import first_free
from realtime.store.setup import Setup

# Windows allows a whole path 260 characters.
_LONGEST_NAME = 40


@dataclass(frozen=True)
class Plan:
    """`source` and `presenter` are arguments for `bicap`, and empty if that process is not needed.

    A new presentation also takes `paradigm`.
    """

    choices: Choices
    setup: Setup | None
    rig: Rig
    table: StimulusTable | None
    source: list[str]
    presenter: list[str]
    paradigm: list[str]

    def new_folder(self) -> Path:
        """A name that is free, from the participant and the time."""
        parts = (folder_name(self.choices.participant), f"{datetime.now():%Y-%m-%d_%H-%M-%S}")
        return first_free(sessions_folder(self.choices) / "_".join(filter(None, parts)))


def folder_name(participant: str) -> str:
    """The name's letters and digits, in any script. With no dot, and the time after it, it is no device of Windows."""
    letters = unicodedata.normalize("NFC", participant)
    words = "".join(c if unicodedata.category(c)[0] in "LMN" or c == "_" else " " for c in letters).split()
    return "-".join(words)[:_LONGEST_NAME]


def make_plan(choices: Choices, *, windowed: bool) -> Plan:
    require_writable_folder(sessions_folder(choices))
    stimuli, rig, source = stimulus_table(choices), choices.rig, []
    present, table = choices.presents, None if stimuli is None else stimuli.path
    if present and table is None:
        raise UserError("There are no pictures to present. Choose a folder of pictures, or a stimulus table.")
    if choices.source is Source.SIMULATED:
        rig, source = Rig(eeg=watcher.STREAM), ["simulate", "--watch", "--stimuli", str(table)]
    elif choices.source is Source.RECORDING:
        if not choices.recording:
            raise UserError("Choose the recording to play.")
        require_recordings([recording := Path(choices.recording).expanduser().absolute()])
        name = f"bicap-play-{os.getpid()}"
        rig, source = (
            rig.model_copy(update={"eeg": name, "markers": f"{name}-markers", "display_offset_ms": 0.0}),
            ["play", str(recording), "--name", name],
        )
    if present:
        rig = rig.model_copy(update={"markers": MARKER_STREAM})
    presenter = (_presenter(choices, windowed), _paradigm(choices, table)) if present else ([], [])
    return Plan(choices, _setup(choices, table), rig, stimuli, source, *presenter)


def model_to_fine_tune(source: str) -> str:
    """A session's model if training can start from it. It cannot from one that is gone, or that a session learnt."""
    with suppress(UserError):
        if source and load_model(source).manifest.provenance.preset != LEARNT_PRESET:
            return source
    return ""


def _setup(choices: Choices, table: Path | None) -> Setup | None:
    learn = choices.learns and table is not None
    if not (choices.model or learn):
        return None
    gallery = Path(choices.gallery).expanduser() if choices.gallery else None
    model = choices.model if choices.model == "demo" else Path(choices.model).expanduser() if choices.model else None
    setup = Setup.load(
        model, gallery, table, DecodingOptions(calibration_trials=choices.calibration_trials, learn=learn)
    )
    if table is not None and not setup.truth:
        raise UserError(
            f"None of these candidates is in the model's gallery, which has {listing(setup.gallery.ids, 3)}. "
            "Make a gallery from them, or choose one."
        )
    return replace(setup, participant=choices.participant or None)


def _presenter(choices: Choices, windowed: bool) -> list[str]:
    arguments = ["present", "--driven", *["--windowed"] * windowed]
    for flag, value in (("--screen", choices.screen), ("--screen-width", choices.screen_width_cm)):
        arguments += [flag, str(value)] if value else []
    return arguments


def _paradigm(choices: Choices, table: Path | None) -> list[str]:
    # Epochs overlap, so a model that met the same order in training would know each picture by its neighbours.
    paradigm = choices.paradigm.model_copy(update={"seed": secrets.randbelow(2**31)})
    if paradigm.adaptive and not (choices.model or choices.learns):
        raise UserError(
            "An adaptive schedule needs answers to settle the stimuli. Choose a model or learning, or turn it off."
        )
    arguments = ["--stimuli", str(table)]
    for name, value in paradigm.model_dump(exclude_defaults=True).items():
        flag = f"--{name.removesuffix('_ms').removesuffix('_cm').replace('_', '-')}"
        arguments += [flag] if value is True else [flag, str(value)]
    return arguments

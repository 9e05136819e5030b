"""What this computer remembers between sessions: its rig, and the last choices in the guided session."""

import os
from enum import StrEnum
from pathlib import Path

import platformdirs
from pydantic import ValidationError

from realtime.eeg.rig import Rig
from realtime.errors import UserError
from realtime.files import write_atomically
from realtime.models.archive import Frozen
from realtime.presentation.settings import Paradigm


class Source(StrEnum):
    AMPLIFIER = "amplifier"
    RECORDING = "recording"
    SIMULATED = "simulated"


class Choices(Frozen):
    """Paths and names are as they were typed; an empty one was not given.

    With no `model`, a session learns from its pictures, unless `learn` says otherwise. With one, only if it says so.
    With `by_class`, the subfolders of a folder of pictures are its candidates.
    """

    participant: str = ""
    source: Source = Source.AMPLIFIER
    recording: str = ""
    rig: Rig = Rig()
    montage: str = ""
    display_jitter_ms: float | None = None
    model: str = ""
    learn: bool | None = None
    gallery: str = ""
    pictures: str = ""
    by_class: bool = True
    calibration_trials: int = 50
    present: bool = False
    paradigm: Paradigm = Paradigm()
    screen: int | None = None
    screen_width_cm: float | None = None
    sessions: str = ""
    backbone: str = "RN50"
    theme: str = "dark"

    @property
    def learns(self) -> bool:
        known = bool(self.pictures) or self.model == "demo"
        return known and (not self.model if self.learn is None else self.learn)

    @property
    def presents(self) -> bool:
        return self.source is Source.SIMULATED or (self.present and self.source is Source.AMPLIFIER)


def sessions_folder(choices: Choices) -> Path:
    return Path(choices.sessions or Path.home() / "bicap-sessions").expanduser().absolute()


def choices_file() -> Path:
    return Path(os.environ.get("BICAP_CONFIG") or platformdirs.user_config_dir("bicap-live")) / "settings.json"


def load_choices() -> Choices:
    try:
        return Choices.model_validate_json(choices_file().read_bytes())
    except FileNotFoundError:
        return Choices()
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        raise UserError(
            f"The settings in {choices_file()} are damaged ({field or 'not JSON'}). Mend or delete it."
        ) from error


def save_choices(choices: Choices) -> None:
    """The participant and their bad electrodes are not kept, so that the next person gets neither."""
    choices = choices.model_copy(update={"participant": "", "rig": choices.rig.model_copy(update={"bad": ()})})
    choices_file().parent.mkdir(parents=True, exist_ok=True)
    write_atomically(choices_file(), choices.model_dump_json(indent=1, exclude_defaults=True).encode())

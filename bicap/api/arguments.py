"""The API's keyword arguments, which carry the names of the command line's flags, and their checks."""

import os
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, cast

from pydantic import Field, StringConstraints, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from realtime.calibration.settings import Stage
from realtime.decoding.options import MAX_CALIBRATION_TRIALS, DecodingOptions
from realtime.eeg.rig import Rig, read_montage
from realtime.errors import UserError, listing

File = str | Path
Device = Literal["auto", "cpu", "cuda"]
Names = str | Iterable[str]
Count = Annotated[int, Field(ge=1)]

_LISTS = ("bad", "without", "channels", "layers")
_Arguments = TypeVar("_Arguments", bound=Mapping[str, Any])


class RigArguments(TypedDict, total=False):
    saved_rig: bool
    eeg: str | None
    markers: str | None
    marker_field: str | None
    montage: File | Mapping[str, str] | None
    unit: str | None
    reference: str | None
    bad: Names | None
    display_offset: Annotated[float, Field(ge=-1000, le=1000)] | None


class DecodingArguments(RigArguments, total=False):
    stimuli: File | None
    gallery: File | None
    calibration_trials: Annotated[int, Field(ge=1, le=MAX_CALIBRATION_TRIALS)] | None
    method: Literal["default", "paper", "balanced", "cosine"] | None
    without: Names | None
    freeze: bool | None
    learn: bool | None
    threshold: Annotated[float, Field(ge=0, le=1)] | None
    align: Literal["auto", "off"] | None
    reject: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None
    calibration_from: File | None
    participant: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)] | int | None
    device: Device


class LiveArguments(DecodingArguments, total=False):
    out: File | None
    resume: File | None
    trials: Count | None
    control: str | None
    galleries: list[File] | None


class DatasetArguments(RigArguments, total=False):
    dataset: Literal["things-eeg2", "things-meg"] | None
    subjects: list[Count] | None
    images: File | None
    stimuli: File | None


class RecipeArguments(TypedDict, total=False):
    backbone: str | None
    preset: str | None
    epochs: Count | None
    encoder: Literal["stae", "atm", "eegnet", "conformer", "shallow"] | None
    layers: Iterable[Annotated[int, Field(ge=0)]] | None
    window: tuple[float, float] | None
    band: tuple[float, float] | None
    channels: Names | None
    early: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None
    gallery: File | None
    seed: Annotated[int, Field(ge=0, le=2**31)]
    device: Device


class TrainingArguments(RecipeArguments, DatasetArguments, total=False):
    out: File | None
    resume: bool | None


def checked(kind: type[_Arguments], given: Mapping[str, Any]) -> _Arguments:
    """None counts as not given, and is left out. Lists of names and numbers come back as tuples."""
    known = list(kind.__annotations__)
    for name in given.keys() - known:
        near = get_close_matches(name, known, 1)
        raise UserError(
            f"There is no argument '{name}'. " + (f"Is it '{near[0]}'?" if near else f"Use {listing(known, 30)}.")
        )
    values: dict[str, Any] = {}
    for name, value in given.items():
        try:
            values |= {} if value is None else _adapter(kind).validate_python({name: value})
            if name in _LISTS and name in values:
                values[name] = (value,) if isinstance(value, str) else tuple(values[name])
        except ValidationError as error:
            raise UserError(f"{name}={value!r:.80} is not usable: {error.errors()[0]['msg']}.") from None
    return cast(_Arguments, values)


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def refuse(given: Mapping[str, Any], names: Iterable[str], reason: str) -> None:
    """An argument that would do nothing is a mistake."""
    for name in names:
        if given.get(name) is not None and given[name] is not False:
            raise UserError(f"--{name.replace('_', '-')} would do nothing: {reason}.")


def as_path(value: object, name: str) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise UserError(f"{name} must be a path, not {type(value).__name__}.")
    return Path(value)


def path_in(given: Mapping[str, Any], name: str) -> Path | None:
    return Path(given[name]) if name in given else None


def rig_from(given: Mapping[str, Any]) -> Rig:
    """Only what was given is set, so that a recording's own settings fill the rest."""
    fields = {name: given[name] for name in Rig.model_fields if name in given}
    if "display_offset" in given:
        fields["display_offset_ms"] = given["display_offset"]
    if isinstance(fields.get("montage"), File):
        fields["montage"] = read_montage(str(fields["montage"]))
    if given.get("saved_rig"):
        from realtime.guided.choices import load_choices

        return Rig(**fields).over(load_choices().rig)
    return Rig(**fields)


def options_from(given: Mapping[str, Any]) -> DecodingOptions:
    if unknown := [name for name in given.get("without", ()) if name not in list(Stage)]:
        raise UserError(f"There is no stage '{unknown[0]}'. Choose from {listing(Stage)}.")
    fields = {name: given[name] for name in DecodingOptions.model_fields if name in given}
    return DecodingOptions(**fields | ({"limit": given["trials"]} if "trials" in given else {}))

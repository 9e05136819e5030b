"""A model file: all that decoding needs, and what `bicap gallery` needs to embed new pictures."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from realtime.calibration.settings import CalibrationSettings
from realtime.epochs.copies import require_remembered
from realtime.epochs.spec import EpochSpec
from realtime.models.archive import Frozen, array_bytes, bytes_array, damage_reported, pack, unpack
from realtime.models.early import EarlyHead
from realtime.models.gallery import Gallery, load_gallery
from realtime.person.reference import Reference

DEMO_MODEL = Path(__file__).with_name("demo.bicap")
# The demo model of format version 1 stays, for the sessions and galleries that were made with it.
SHIPPED = {"demo": DEMO_MODEL, "demo-1": DEMO_MODEL.with_name("demo-1.bicap")}
# Validation also chooses settings, which flatters its p-value. So the bound is a strict one.
BEATS_CHANCE = 0.005
_HEAD = "image_head/"
_REFERENCE = "reference/"
_EARLY = "early/"
_RESPONSE_MAP = "response_map.npy"
_SKETCHES = "sketches.npy"


class ViewSettings(Frozen):
    """BI-Cap's four image views. `blur_kernels` are the three foveation levels; testing uses the middle one.

    With `plain`, the unaltered picture is the only view.
    """

    noise_sigma: float
    low_scale: float
    mosaic_scale: float
    fovea_peak: float
    blur_kernels: tuple[int, int, int]
    plain: bool = False


class HeadSettings(Frozen):
    """The head fuses the first `views` views. Unless it is `learnt`, it is at most a linear map of the features."""

    views: int = 4
    evidence: bool = True
    learnt: bool = True


class ImageSide(Frozen):
    """`weights_digest` identifies the backbone's weights, so that no other backbone can stand in for it."""

    backbone: str
    weights_digest: str
    layers: tuple[int, ...] = ()
    views: ViewSettings
    head: HeadSettings = HeadSettings()


class Validation(Frozen):
    """Single-trial cosine retrieval on the trials that picked the epoch. Older models have no `p_value`."""

    split: str
    trials: int
    candidates: int
    pictures_seen: bool
    top1: float
    top5: float
    p_value: float | None = None


class Provenance(Frozen):
    """`markers` is the part of the training table that names candidates of the default gallery."""

    software: str
    preset: str
    seed: int
    recordings: tuple[str, ...]
    simulated: bool
    training_trials: int
    epoch: int
    epochs: int
    validation: Validation
    trained_pictures: tuple[str, ...]
    markers: dict[str, str]
    started_from: str | None = None

    @property
    def at_chance(self) -> bool:
        return self.validation.p_value is not None and self.validation.p_value > BEATS_CHANCE


class ModelManifest(Frozen):
    model_id: str
    encoder: str = "stae"
    spec: EpochSpec
    calibration: CalibrationSettings
    image: ImageSide
    provenance: Provenance


@dataclass(frozen=True)
class Model:
    """A model of format version 1 has no `reference`, so it cannot be aligned to a person, and no `early` answer.

    A model that a session has learnt has a `response_map`, which `LikelihoodCalibrator` explains.
    By its `sketches`, a model knows the EEG that it was trained on.
    """

    manifest: ModelManifest
    encoder: bytes
    image_head: dict[str, np.ndarray]
    gallery: Gallery
    reference: Reference | None = None
    response_map: np.ndarray | None = None
    early: EarlyHead | None = None
    sketches: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.reference is not None:
            self.reference.require_shape(self.manifest.spec.input_shape)
        if self.early is not None:
            if self.reference is None:
                raise ValueError("it has an early answer, but nothing to fit a person by")
            self.early.require_fit(self.manifest.spec, self.gallery.embeddings.shape[1])
        if (matrix := self.response_map) is not None and not (
            matrix.ndim == 2 and len(matrix) == self.gallery.embeddings.shape[1] + 1 and np.isfinite(matrix).all()
        ):
            raise ValueError("its response map does not fit its gallery")
        if self.sketches is not None:
            require_remembered(self.sketches)

    @property
    def early_ms(self) -> float | None:
        return None if self.early is None else self.early.after_ms

    def to_bytes(self) -> bytes:
        members = _members(_HEAD, self.image_head)
        members |= {"encoder.onnx": self.encoder, "default.gallery": self.gallery.to_bytes()}
        newer = {} if self.reference is None else _members(_REFERENCE, self.reference.to_arrays())
        newer |= {} if self.response_map is None else {_RESPONSE_MAP: array_bytes(self.response_map)}
        newer |= {} if self.early is None else _members(_EARLY, self.early.to_arrays())
        newer |= {} if self.sketches is None else {_SKETCHES: array_bytes(self.sketches)}
        return pack("model", self.manifest, members | newer, version=2 if newer else 1)

    @cached_property
    def encoder_id(self) -> str:
        """A digest of all that decides a trial's embedding, as `model_id` is of all that decides a picture's."""
        arrays = {} if self.reference is None else self.reference.to_arrays()
        parts = [self.encoder, self.manifest.spec.model_dump_json().encode(), *map(array_bytes, arrays.values())]
        return hashlib.sha256(b"".join(parts)).hexdigest()[:12]

    def gallery_at(self, path: Path | None) -> Gallery:
        """The gallery in a file, checked against this model, or with no file the default one."""
        return self.gallery if path is None else load_gallery(path, self.manifest.model_id)


def model_path(source: str | Path) -> Path:
    """A string may name a shipped model."""
    return SHIPPED.get(source, Path(source)) if isinstance(source, str) else source


def load_model(source: str | Path) -> Model:
    path = model_path(source)
    with damage_reported(path, "model"):
        fields, members = unpack(path.read_bytes(), "model", path)
        head, arrays = _arrays(_HEAD, members), _arrays(_REFERENCE, members)
        reference = Reference.from_arrays(arrays) if arrays else None
        gallery = Gallery.from_bytes(members["default.gallery"], path)
        response_map, sketches = (bytes_array(members[n]) if n in members else None for n in (_RESPONSE_MAP, _SKETCHES))
        manifest = ModelManifest.model_validate(fields)
        early = EarlyHead.from_arrays(arrays) if (arrays := _arrays(_EARLY, members)) else None
        return Model(manifest, members["encoder.onnx"], head, gallery, reference, response_map, early, sketches)


def _members(folder: str, arrays: dict[str, np.ndarray]) -> dict[str, bytes]:
    return {f"{folder}{name}.npy": array_bytes(array) for name, array in arrays.items()}


def _arrays(folder: str, members: dict[str, bytes]) -> dict[str, np.ndarray]:
    return {
        name.removeprefix(folder).removesuffix(".npy"): bytes_array(content)
        for name, content in members.items()
        if name.startswith(folder)
    }

"""Backbone features of every view of a picture, cached by content and settings."""

import hashlib
import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import platformdirs
import torch
from tqdm import tqdm

from offline.images.backbone import Backbone
from offline.images.views import all_views
from realtime.files import write_atomically
from realtime.models.model import ViewSettings
from realtime.stimuli.pictures import picture_digest, read_picture, thumbnail

_CACHE_VERSION = 1
_PICTURES_PER_BATCH = {"cpu": 2, "cuda": 32}


@dataclass(frozen=True)
class PictureFeatures:
    """`features` is (pictures × 6 views × d). The lists follow the same order."""

    features: torch.Tensor
    digests: list[str]
    thumbnails: list[bytes]


def cache_folder() -> Path:
    return Path(os.environ.get("BICAP_CACHE") or platformdirs.user_cache_dir("bicap-live"))


def picture_features(paths: Sequence[Path], backbone: Backbone, views: ViewSettings) -> PictureFeatures:
    """Each picture is decoded at most once and stored as soon as it is done, so an interrupted run resumes."""
    key = f"{_CACHE_VERSION} {backbone.digest} {backbone.layers} {views.model_dump_json()}"
    folder = cache_folder() / "features" / hashlib.sha256(key.encode()).hexdigest()[:20]
    folder.mkdir(parents=True, exist_ok=True)
    digests = [picture_digest(path) for path in paths]
    entries = {digest: _read_entry(folder / f"{digest}.npz") for digest in digests}
    done = {digest: entry for digest, entry in entries.items() if entry is not None}
    missing = list({digest: path for digest, path in zip(digests, paths, strict=True) if digest not in done}.items())

    step = _PICTURES_PER_BATCH[backbone.mean.device.type]
    with tqdm(total=len(missing), desc="Image features", unit="picture", disable=None if missing else True) as bar:
        for start in range(0, len(missing), step):
            pictures = {digest: read_picture(path) for digest, path in missing[start : start + step]}
            images = torch.cat([all_views(picture, views, int(d[:8], 16)) for d, picture in pictures.items()])
            features = backbone(images).unflatten(0, (len(pictures), -1)).numpy()
            for (digest, picture), rows in zip(pictures.items(), features, strict=True):
                done[digest] = (rows, thumbnail(picture))
                _write_entry(folder / f"{digest}.npz", *done[digest])
            bar.update(len(pictures))
    stacked = torch.from_numpy(np.stack([done[digest][0] for digest in digests]))
    return PictureFeatures(stacked, digests, [done[digest][1] for digest in digests])


def _read_entry(path: Path) -> tuple[np.ndarray, bytes] | None:
    try:
        with np.load(path, allow_pickle=False) as entry:
            return entry["features"], entry["thumbnail"].tobytes()
    except Exception:  # absent or damaged: it is computed again
        return None


def _write_entry(path: Path, features: np.ndarray, small: bytes) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, features=features, thumbnail=np.frombuffer(small, np.uint8))
    write_atomically(path, buffer.getvalue())

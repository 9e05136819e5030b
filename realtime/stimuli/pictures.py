"""Finding and reading picture files."""

import hashlib
import io
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from realtime.errors import UserError, require_file
from realtime.stimuli.depth import deep_tiff, eight_bits

SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".avif", ".ppm", ".pgm"})
BACKGROUND = (128, 128, 128)
THUMBNAIL_PX = 160


@dataclass(frozen=True)
class Candidate:
    """One answer the decoder can give: a picture, or a class of pictures."""

    id: str
    pictures: tuple[Path, ...]


def find_pictures(folder: Path) -> list[Path]:
    """The pictures in a folder and below it, in sorted order, hidden files left out."""
    if not folder.is_dir():
        raise UserError(f"The picture folder {folder} does not exist.")
    found = sorted(path for path in _files(folder, [folder.resolve()]) if path.suffix.casefold() in SUFFIXES)
    if not found:
        raise UserError(f"The folder {folder} has no pictures ({', '.join(sorted(SUFFIXES))}).")
    return found


def _files(folder: Path, entered: list[Path]) -> Iterator[Path]:
    """A link to a folder is followed, unless it would give the files of an `entered` one again."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in files if not name.startswith("."))
        for link in filter(Path.is_symlink, (Path(parent, name) for name in folders)):
            target = link.resolve()
            if not any(target.is_relative_to(other) or other.is_relative_to(target) for other in entered):
                entered.append(target)
                yield from _files(link, entered)


def folder_candidates(folder: Path) -> list[Candidate]:
    """One candidate per picture, named by its stem, or by its path within the folder where stems repeat."""
    by_stem: dict[str, list[Path]] = {}
    for path in find_pictures(folder):
        by_stem.setdefault(path.stem, []).append(path)
    return [
        Candidate(stem if len(paths) == 1 else path.relative_to(folder).as_posix(), (path,))
        for stem, paths in by_stem.items()
        for path in paths
    ]


def picture_digest(path: Path) -> str:
    require_file(path, "picture")
    return hashlib.sha256(path.read_bytes()).hexdigest()[:20]


def read_picture(path: Path) -> Image.Image:
    """Upright 8-bit RGB, with transparency laid on the grey that stimuli are shown on."""
    require_file(path, "picture")
    try:
        picture = _upright(path).convert("RGBA")
    except Exception as error:  # decoders raise all kinds for a damaged file
        raise UserError(f"The picture {path} cannot be read: {error}") from error
    return Image.alpha_composite(Image.new("RGBA", picture.size, BACKGROUND), picture).convert("RGB")


def _upright(path: Path) -> Image.Image:
    if path.suffix.casefold() in {".tif", ".tiff"} and (deep := deep_tiff(path)) is not None:
        return deep
    with Image.open(path) as file:
        picture = ImageOps.exif_transpose(file)
        return eight_bits(np.asarray(picture), path) if picture.mode.startswith(("I", "F")) else picture


def thumbnail(picture: Image.Image) -> bytes:
    encoded, scale = io.BytesIO(), THUMBNAIL_PX / max(picture.size)
    width, height = (max(round(side * scale), 1) for side in picture.size)
    picture.resize((width, height), Image.Resampling.BICUBIC).save(encoded, "WEBP", quality=80)
    return encoded.getvalue()

"""Finding things under a data set's root, however its archives were unpacked."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from offline.datasets.things.part import TEST, TRAINING
from realtime.errors import UserError
from realtime.recordings.pickles import read_pickled_dict
from realtime.stimuli.pictures import find_pictures

_DEPTH = 5
_SUBJECT = re.compile(r"sub-0*(\d+)", re.IGNORECASE)
_SPLIT_FOLDERS = {TRAINING: ("training_images", "train_images"), TEST: ("test_images",)}
_PICTURE_FOLDERS = {*_SPLIT_FOLDERS[TRAINING], *_SPLIT_FOLDERS[TEST], "images", "object_images"}


def concept(picture: Path) -> str:
    """`00001_aardvark/aardvark_01b.jpg` shows the concept aardvark."""
    return re.sub(r"^\d+_", "", picture.parent.name)


def _walk(folder: Path, depth: int) -> Iterator[Path]:
    for path in sorted(set(folder.glob("[!.]*")) - {folder / "__MACOSX"}):
        yield path
        leaf = _SUBJECT.fullmatch(path.name) or (path.name.casefold() in _PICTURE_FOLDERS)
        if depth > 1 and not leaf and path.is_dir():
            yield from _walk(path, depth - 1)


class Root:
    """Pictures and their lists are looked for in `images`, else in the root, else beside it."""

    def __init__(self, path: Path, images: Path | None) -> None:
        for folder in (path, images or path):
            if not folder.is_dir():
                raise UserError(f"{folder} is not a folder. Name the one that the data set was unpacked in.")
        self.path = path.absolute()
        self.entries = list(_walk(self.path, _DEPTH))
        self._images = images and images.absolute()
        self._pictures: dict[str, tuple[Path, ...]] = {}

    def subject_folders(self) -> Iterator[tuple[int, Path, Path]]:
        """Each subject's number, its layout's folder and its own, which unpacking may have put inside a namesake."""
        for path in self.entries:
            if match := _SUBJECT.fullmatch(path.name):
                yield int(match[1]), path.parent, path / path.name if (path / path.name).is_dir() else path

    def find(self, *names: str) -> list[Path]:
        given = [self._images, *_walk(self._images, _DEPTH)] if self._images else []
        for entries in (given, self.entries):
            if found := [path for path in entries if path.name.casefold() in names]:
                return found
        return [path for path in self._beside if path.name.casefold() in names]

    @cached_property
    def _beside(self) -> list[Path]:
        """Only folders that are named for the image set, so that no unrelated tree is searched."""
        near = (path for path in self.path.parent.glob("*") if re.match("image|things$", path.name.casefold()))
        return [entry for path in sorted(near) for entry in (path, *_walk(path, _DEPTH))]

    def split_pictures(self, split: str) -> tuple[Path, ...]:
        """Sorted folders, then sorted files, give the picture numbers. Full-size pictures win over resized ones."""
        if split not in self._pictures:
            if not (folders := self.find(*_SPLIT_FOLDERS[split])):
                raise UserError(
                    f"{self.path} has no folder {_SPLIT_FOLDERS[split][0]}. Unpack the image set there, or name "
                    "its folder with --images."
                )
            self._pictures[split] = tuple(
                find_pictures(min(folders, key=lambda f: "resize" in f.parent.name.casefold()))
            )
            for metadata in self.find("image_metadata.npy")[:1]:
                field = f"{'train' if split == TRAINING else split}_img_files"
                require_order(metadata, read_pickled_dict(metadata, (field,))[field], self._pictures[split])
        return self._pictures[split]

    @cached_property
    def _by_name(self) -> dict[str, Path]:
        folders = self.find(*_PICTURE_FOLDERS) or ([self._images] if self._images else [])
        return {path.name: path for folder in reversed(folders) for path in find_pictures(folder)}

    def named_pictures(self, source: Path, paths: object) -> tuple[Path, ...]:
        """The pictures that a file lists. THINGS' file names are unique."""
        names = file_names(paths)
        if missing := [name for name in names if name not in self._by_name]:
            raise UserError(
                f"{len(missing)} of the pictures that {source} lists are not under {self._images or self.path}, such "
                f"as {missing[0]}. Unpack the image set there, or name its folder with --images."
            )
        return tuple(self._by_name[name] for name in names)


def file_names(paths: object) -> list[str]:
    """From one path per picture, or one per picture and repetition."""
    listed = np.asarray(paths)
    return [re.split(r"[/\\]", str(path))[-1] for path in listed.reshape(len(listed), -1)[:, 0]]


def require_order(source: Path, paths: object, pictures: tuple[Path, ...]) -> None:
    names = file_names(paths)
    if len(names) != len(pictures):
        raise UserError(
            f"{source} lists {len(names)} pictures, but {pictures[0].parents[1]} holds {len(pictures)}. "
            "Unpack the whole image set, and add nothing to it."
        )
    for number, (name, picture) in enumerate(zip(names, pictures, strict=True), 1):
        if Path(name).stem != picture.stem:
            raise UserError(
                f"Picture {number} is {name} in {source}, but {picture} in sorted order. "
                "Unpack the image set again, under its own names."
            )

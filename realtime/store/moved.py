"""Finds a session's model, galleries and table again, where they have moved along with its folder."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path, PureWindowsPath

from realtime.files import sha256
from realtime.models.model import SHIPPED
from realtime.store.session import SavedSession

_LEVELS_ABOVE = 3


def with_files_found(saved: SavedSession) -> SavedSession:
    """The session, naming each file where it is now. A file is known by its hash, and one not found keeps its name."""
    found = cache(partial(find_file, saved.folder))
    settings, controls = saved.settings, []
    sources = {role: found(name, settings.hashes.get(role)) for role, name in settings.sources.items()}
    for control in saved.controls:
        if (stage := control.stage) is not None and stage.path is not None:
            moved = stage.model_copy(update={"path": found(stage.path, stage.sha256)})
            control = control.model_copy(update={"stage": moved})
        controls.append(control)
    return replace(saved, settings=settings.model_copy(update={"sources": sources}), controls=controls)


def find_file(folder: Path, name: str, digest: str | None) -> str:
    places = () if name in SHIPPED else _places(name, folder.resolve())
    return next((str(place) for place in places if has_hash(place, digest)), name)


def _places(name: str, folder: Path) -> list[Path]:
    """Where it was; then each ending of its path, in the folder and above it. It may have been a Windows path."""
    parts = PureWindowsPath(name).parts
    endings = [parts[first:] for first in range(1 if PureWindowsPath(name).anchor else 0, len(parts))]
    bases = (folder, *folder.parents[:_LEVELS_ABOVE])
    return [Path(name), *(base.joinpath(*ending) for base in bases for ending in endings)]


def has_hash(path: Path, digest: str | None) -> bool:
    try:
        return path.is_file() and sha256(path) == digest
    except OSError:
        return False

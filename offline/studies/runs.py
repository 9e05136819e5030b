"""A study's runs, and whose they are."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from offline.datasets.sessions import recordings_in
from realtime.eeg.rig import Rig
from realtime.errors import UserError, listing
from realtime.recordings.data import path_of
from realtime.recordings.reading import require_recordings
from realtime.store.identity import recording_hash
from realtime.store.layout import is_session
from realtime.store.settings import read_settings

UNNAMED = "unnamed"
_SUBJECT = re.compile(r"(?<![^\W_])sub-([^\W_]+)", re.IGNORECASE)
_FOLDERS_UP = 3  # as far as sub-01/ses-01/eeg/


@dataclass(frozen=True)
class Run:
    """A recording or a session's folder. `name` is as much of its path as tells it from the others."""

    path: Path
    name: str
    participant: str
    digest: str


def find_runs(paths: Sequence[Path]) -> tuple[list[Run], list[str]]:
    """The runs in the order given, and notes on what had to be taken for granted."""
    require_recordings([path for path in paths if not is_session(path)])
    # DataLad's files are links, which must not be followed.
    paths = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100
    names, labels, notes = _names(paths), [_participant(path) for path in paths], []
    if not any(labels):
        notes.append(
            "No recording names its participant, so all are taken to be one person's. "
            "To tell people apart, put sub-NAME in the name of each file or of its folder."
        )
    elif nameless := [name for name, label in zip(names, labels, strict=True) if not label]:
        raise UserError(
            f"Some recordings name their participant, but not {listing(nameless)}. "
            "Put sub-NAME in the name of each, or of its folder."
        )
    spellings: dict[str, dict[str, None]] = {}
    for label in filter(None, labels):
        spellings.setdefault(_key(label), {})[label] = None
    notes += [f"{' and '.join(same)} are taken to be one participant." for same in spellings.values() if len(same) > 1]
    people = (next(iter(spellings[_key(label)])) if label else UNNAMED for label in labels)
    return [Run(path, name, who, digest_of(path)) for path, name, who in zip(paths, names, people, strict=True)], notes


def digest_of(path: Path) -> str:
    """It changes with the EEG or the events. It is empty for a session that has lost its recordings."""
    try:
        hashes = [recording_hash(path_of(one)) for one, _ in recordings_in([path], Rig())]
    except UserError:
        return ""
    return hashlib.sha256("".join(hashes).encode()).hexdigest()


def by_participant(runs: Iterable[Run]) -> dict[str, list[Run]]:
    people: dict[str, list[Run]] = {}
    for run in runs:
        people.setdefault(run.participant, []).append(run)
    return people


def _participant(path: Path) -> str | None:
    """A session's own word comes first, then the nearest name that has sub-NAME in it."""
    session = next(filter(is_session, (path, path.parent)), None)
    if session is not None and (said := read_settings(session).participant):
        return said.removeprefix("sub-") or said
    found = (_SUBJECT.search(one.name) for one in (path, *path.parents[:_FOLDERS_UP]))
    return next((match[1] for match in found if match), None)


def _key(label: str) -> str:
    """One person under two spellings would be trained on and tested as two."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", label.casefold())


def _names(paths: Sequence[Path]) -> list[str]:
    def name(path: Path) -> str:
        others = [other.parts for other in paths if other != path and other.name == path.name]
        depths = range(1, len(path.parts))
        depth = next((n for n in depths if all(other[-n:] != path.parts[-n:] for other in others)), 0)
        return Path(*path.parts[-depth:]).as_posix()

    return list(map(name, paths))

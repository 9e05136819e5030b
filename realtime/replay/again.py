"""The `bicap decode` command that repeats a reviewed session with other choices, and how far it has got."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from realtime.calibration.settings import Method
from realtime.errors import UserError
from realtime.replay.review import Review
from realtime.store.layout import TRIALS


@dataclass(frozen=True)
class Changes:
    """A file that is left empty is the session's own."""

    method: Method
    learn: bool = False
    model: str = ""
    gallery: str = ""
    stimuli: str = ""


def folder_beside(folder: Path) -> Path:
    folder = folder.resolve()
    names = (folder.with_name(f"{folder.name}-again{f'-{n}' * (n > 1)}") for n in count(1))
    return next(name for name in names if not name.exists())


def decode_arguments(review: Review, changes: Changes, typed_out: str) -> tuple[Path, list[str]]:
    """The new folder, and the command's arguments. Files that have moved are named where they are now."""
    folder, out = review.saved.folder.resolve(), Path(typed_out).expanduser().resolve()
    if not typed_out:
        raise UserError("The result needs a folder of its own. Name a new one.")
    if out.is_relative_to(folder):
        raise UserError(f"A review never changes its session, and {out} lies in it. Name a folder outside it.")
    files = dict(review.moved)
    if changes.model:
        files.pop("gallery", None)  # another model has galleries of its own
    typed = {"model": changes.model, "gallery": changes.gallery, "stimuli": changes.stimuli}
    files |= {role: str(Path(name).expanduser()) for role, name in typed.items() if name}
    flags = [f"--{role}={name}" for role, name in files.items()] + ["--learn"] * changes.learn
    # Naming the session's own method would bring back the stages that it left out.
    flags += [f"--method={changes.method}"] * (changes.method is not review.saved.settings.options.method)
    return out, ["decode", str(folder), f"--out={out}", *flags]


class RecordCounter:
    """Counts the trial records of a folder that another process is writing, reading each only once."""

    def __init__(self, folder: Path) -> None:
        self._path, self._bytes, self._lines = folder / TRIALS, 0, 0

    def count(self) -> int:
        with suppress(OSError), self._path.open("rb") as file:
            file.seek(self._bytes)
            content = file.read()
            self._bytes, self._lines = self._bytes + len(content), self._lines + content.count(b"\n")
        return self._lines

"""The pictures that were chosen for a session, as candidates with their markers."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from realtime.errors import UserError
from realtime.files import write_atomically
from realtime.guided.choices import Choices, sessions_folder
from realtime.models.model import load_model
from realtime.simulation.stimuli import write_gallery_table
from realtime.stimuli.pictures import Candidate, find_pictures, folder_candidates
from realtime.stimuli.table import StimulusTable, read_stimulus_table, table_bytes

# A table is UTF-8, and reads a backslash as a separator.
_UNWRITABLE = re.compile(r"[\\\ud800-\udfff]")


@dataclass(frozen=True)
class Pictures:
    """The `table` of a folder is `numbered` here, and is in no file yet. The folder may offer `classes`.

    `loose` pictures lie beside the classes' folders, and have each become a class.
    """

    table: StimulusTable
    numbered: bool = False
    classes: tuple[str, ...] = ()
    loose: tuple[str, ...] = ()


def chosen_pictures(choices: Choices) -> Pictures | None:
    """The demo model brings its own pictures."""
    if not choices.pictures:
        if choices.model != "demo" or not choices.presents:
            return None
        folder = sessions_folder(choices) / "stimuli" / "demo"
        return Pictures(read_stimulus_table(write_gallery_table(load_model("demo").gallery, folder)))
    if not (path := Path(choices.pictures).expanduser().absolute()).is_dir():
        return Pictures(read_stimulus_table(path))
    for picture in (pictures := find_pictures(path)):
        if _UNWRITABLE.search(name := picture.as_posix()):
            raise UserError(f"A picture's path must be Unicode with no backslash, unlike {name!a}. Rename it.")
    classes = _classes(pictures)
    candidates = classes if classes and choices.by_class else folder_candidates(path)
    loose = tuple(one.id for one in classes if choices.by_class and one.id == one.pictures[0].name)
    table = StimulusTable(path, {str(marker): one for marker, one in enumerate(candidates, 1)})
    return Pictures(table, numbered=True, classes=tuple(one.id for one in classes), loose=loose)


def _classes(pictures: list[Path]) -> list[Candidate]:
    """A candidate for each subfolder, and for each picture beside them. Empty unless two subfolders group pictures.

    They are those of the deepest folder that holds all pictures, since an archive often unpacks into one more.
    """
    folder, groups = Path(os.path.commonpath([picture.parent for picture in pictures])), dict[str, list[Path]]()
    for picture in pictures:
        name = picture.relative_to(folder).parts[0]
        groups.setdefault(name.strip() or "unnamed", []).append(picture)
    sizes = [len(group) for group in groups.values() if group[0].parent != folder]
    if len(sizes) < 2 or max(sizes) < 2:
        return []
    return [Candidate(name, tuple(group)) for name, group in groups.items()]


def stimulus_table(choices: Choices) -> StimulusTable | None:
    """A folder of pictures gets its table written, and kept with the sessions."""
    if (pictures := chosen_pictures(choices)) is None:
        return None
    if not pictures.numbered:
        return pictures.table
    stimuli, tables = pictures.table.stimuli, sessions_folder(choices) / "stimuli"
    content = table_bytes((marker, picture, one.id) for marker, one in stimuli.items() for picture in one.pictures)
    # The name follows the content, so that a changed folder never alters an earlier session's table.
    path = tables / f"{pictures.table.path.name}-{hashlib.sha256(content).hexdigest()[:8]}.csv"
    tables.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
    return StimulusTable(path, stimuli)

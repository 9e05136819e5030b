"""The pictures that were chosen for a session, as candidates with their markers."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from realtime.files import write_atomically
from realtime.guided.choices import Choices, sessions_folder
from realtime.models.model import load_model
from realtime.simulation.stimuli import write_gallery_table
from realtime.stimuli.pictures import Candidate, find_pictures, folder_candidates
from realtime.stimuli.table import StimulusTable, read_stimulus_table, table_bytes


@dataclass(frozen=True)
class Pictures:
    """The `table` of a folder is `numbered` here, and is in no file yet. The folder may offer `classes`."""

    table: StimulusTable
    numbered: bool = False
    classes: tuple[str, ...] = ()


def chosen_pictures(choices: Choices) -> Pictures | None:
    """The demo model brings its own pictures."""
    if not choices.pictures:
        if choices.model != "demo" or not choices.presents:
            return None
        folder = sessions_folder(choices) / "stimuli" / "demo"
        return Pictures(read_stimulus_table(write_gallery_table(load_model("demo").gallery, folder)))
    if not (path := Path(choices.pictures).expanduser().absolute()).is_dir():
        return Pictures(read_stimulus_table(path))
    classes = folder_classes(path)
    candidates = classes if classes and choices.by_class else folder_candidates(path)
    table = StimulusTable(path, {str(marker): one for marker, one in enumerate(candidates, 1)})
    return Pictures(table, numbered=True, classes=tuple(one.id for one in classes))


def folder_classes(folder: Path) -> list[Candidate]:
    """A candidate for each subfolder, and for each picture beside them. Empty unless two subfolders group pictures."""
    groups: dict[str, list[Path]] = {}
    for picture in find_pictures(folder):
        groups.setdefault(picture.relative_to(folder).parts[0], []).append(picture)
    sizes = [len(pictures) for name, pictures in groups.items() if (folder / name).is_dir()]
    if len(sizes) < 2 or max(sizes) < 2:
        return []
    return [Candidate(name, tuple(pictures)) for name, pictures in groups.items()]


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

"""The stimulus table: which picture each marker stands for. The decoder never reads it."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from realtime.eeg.markers import canonical_marker
from realtime.errors import UserError, listing
from realtime.messages import logger
from realtime.models.gallery import require_candidate_count
from realtime.stimuli.pictures import Candidate, find_pictures, folder_candidates
from realtime.tables import read_table

log = logger(__name__)

_FAILED_FORMULA = re.compile(r"#(?:N/A|NAME\?|(?:DIV/0|NULL|NUM|REF|VALUE)!)")


@dataclass(frozen=True)
class StimulusTable:
    """`stimuli` maps a marker to its candidate's id and the pictures that this marker may show."""

    path: Path
    stimuli: dict[str, Candidate]

    @property
    def candidates(self) -> list[Candidate]:
        """Markers with one id are one candidate."""
        pictures: dict[str, dict[Path, None]] = {}
        for stimulus in self.stimuli.values():
            pictures.setdefault(stimulus.id, {}).update(dict.fromkeys(stimulus.pictures))
        return [Candidate(name, tuple(paths)) for name, paths in pictures.items()]


def read_stimulus_table(path: Path) -> StimulusTable:
    labels: dict[str, str] = {}
    images: dict[str, list[Path]] = {}
    unlabelled_lines: dict[str, int] = {}
    for line, row in read_table(path, "stimulus table", ("marker", "image")).rows():
        where = f"{path}, line {line}"
        if not row["marker"] or not row["image"]:
            raise UserError(f"{where}: both the marker and the image are needed.")
        if failed := next(filter(_FAILED_FORMULA.fullmatch, (row["marker"], row.get("label", ""))), None):
            raise UserError(f"{where}: '{failed}' is a spreadsheet's error. Mend that cell's formula.")
        marker = canonical_marker(row["marker"])
        image = path.parent / row["image"].replace("\\", "/")
        if not os.path.exists(image):  # noqa: PTH110  (Path.exists raises for a name that is too long)
            raise UserError(f"{where}: {image} does not exist. Images are relative to the table's folder.")
        images.setdefault(marker, []).append(image)
        if (label := row.get("label")) and labels.setdefault(marker, label) != label:
            raise UserError(f"{where}: marker {marker} is labelled both '{labels[marker]}' and '{label}'.")
        if not label:
            unlabelled_lines[marker] = line
    if not images:
        raise UserError(f"The stimulus table {path} has no rows.")
    if twice := [f"{marker} (line {line})" for marker, line in unlabelled_lines.items() if len({*images[marker]}) > 1]:
        log.warning(
            "%s: a marker that comes twice makes one candidate of its pictures: %s. If that is meant, give its rows "
            "the same label. If not, give each picture a marker of its own.",
            *(path, listing(twice)),
        )

    stimuli = {}
    unlabelled: dict[str, Path] = {}
    for marker, paths in images.items():
        first = paths[0].resolve()
        name = labels.get(marker) or (first.name if first.is_dir() else paths[0].stem)
        if marker not in labels and unlabelled.setdefault(name, first) != first:
            raise UserError(f"{path}: {unlabelled[name]} and {first} share the id '{name}'. Give them labels.")
        pictures = [picture for image in paths for picture in (find_pictures(image) if image.is_dir() else [image])]
        stimuli[marker] = Candidate(name, tuple(dict.fromkeys(pictures)))
    return StimulusTable(path, stimuli)


def table_bytes(rows: Iterable[tuple[object, Path, str]]) -> bytes:
    """A stimulus table from each marker, its picture and its id. A lone picture's own name needs no label."""
    text, rows = io.StringIO(), list(rows)
    counts = Counter(marker for marker, _, _ in rows)
    cells = ((m, image, "" if name == image.stem and counts[m] == 1 else name) for m, image, name in rows)
    csv.writer(text).writerows([("marker", "image", "label"), *cells])
    return text.getvalue().encode()


def read_candidates(images: Path) -> list[Candidate]:
    """From a folder of pictures, or from a stimulus table."""
    candidates = read_stimulus_table(images).candidates if images.is_file() else folder_candidates(images)
    require_candidate_count(len(candidates))
    return candidates

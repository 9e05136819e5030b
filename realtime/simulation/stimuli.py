"""A gallery's own pictures as stimuli, so that the demo needs no other files."""

import csv
from pathlib import Path

from realtime.models.gallery import Gallery

TABLE = "stimuli.csv"


def write_gallery_table(gallery: Gallery, folder: Path) -> Path:
    """Write the thumbnails and their table, unless the folder has them already. Gives the table."""
    if not (folder / TABLE).exists():
        folder.mkdir(parents=True, exist_ok=True)
        rows = [(marker, f"{marker}.webp", name) for marker, name in enumerate(gallery.ids, 1)]
        for (_, image, _), content in zip(rows, gallery.thumbnails, strict=True):
            (folder / image).write_bytes(content)
        with (folder / TABLE).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("marker", "image", "label"), *rows])
    return folder / TABLE

"""The pictures of a session's candidates and stimuli."""

from functools import lru_cache
from pathlib import Path

from PyQt6.QtGui import QPixmap

from realtime.errors import UserError
from realtime.stimuli.pictures import read_picture, thumbnail
from realtime.store.catalogue import Catalogue

_KEPT = 600


class Pictures:
    """The gallery's thumbnails and the table's files each stand in for the other, where that has gone."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self._markers = {name: marker for marker, name in catalogue.truth.items()}
        self.candidate = lru_cache(_KEPT)(self._candidate)
        self.shown = lru_cache(_KEPT)(self._shown)

    def _candidate(self, name: str) -> QPixmap:
        return _decoded(self.catalogue.thumbnails.get(name) or self._from_file(self._markers.get(name, "")))

    def _shown(self, marker: str, file: Path | None = None) -> QPixmap:
        name = self.catalogue.truth.get(marker, "")
        return _decoded(self._from_file(marker, file) or self.catalogue.thumbnails.get(name, b""))

    def _from_file(self, marker: str, file: Path | None = None) -> bytes:
        """A marker with several pictures does not say which was shown, so with no `file` its first stands for them."""
        try:
            return thumbnail(read_picture(file or self.catalogue.files[marker][0]))
        except (KeyError, UserError):
            return b""


def _decoded(content: bytes) -> QPixmap:
    pixmap = QPixmap()
    pixmap.loadFromData(content)
    return pixmap

"""The gallery wall: a tile for each stimulus, which fills with the decoder's answer as that settles."""

import math

from PyQt6.QtCore import QRect
from PyQt6.QtGui import QColor, QPainter, QPaintEvent
from PyQt6.QtWidgets import QWidget

from gui.live.card import FAINT, draw_picture, draw_sign
from gui.live.pictures import Pictures
from gui.theme import theme
from gui.widgets import Panel
from realtime.decoding.records import Answer, Trial

_MOST_TILES = 600
_NEEDS_TABLE = "It needs a stimulus table, which tells when a picture repeats."


class _Tiles(QWidget):
    def __init__(self, pictures: Pictures) -> None:
        super().__init__()
        self._pictures = pictures
        self.places = {marker: place for place, marker in enumerate(list(pictures.catalogue.labels)[:_MOST_TILES])}
        self.answers: dict[str, Answer] = {}

    def tile(self, place: int) -> QRect:
        count = len(self.places)
        side = max(min(self.height() // rows, self.width() // math.ceil(count / rows)) for rows in range(1, 25)) or 1
        columns = min(max(self.width() // side, 1), count)
        left = (self.width() - columns * side) // 2
        return QRect(left + place % columns * side, place // columns * side, side - 2, side - 2)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            for marker, place in self.places.items():
                if event is None or event.rect().intersects(tile := self.tile(place)):
                    self._draw(painter, tile, marker)

    def _draw(self, painter: QPainter, tile: QRect, marker: str) -> None:
        painter.fillRect(tile, QColor(theme().window))
        if (answer := self.answers.get(marker)) is None:
            return
        painter.setOpacity(1.0 if answer.settled else FAINT)
        draw_picture(painter, tile, self._pictures.candidate(answer.top[0]))
        painter.setOpacity(1.0)
        if answer.settled and (right := self._pictures.catalogue.is_right(answer.top[0], marker)) is not None:
            draw_sign(painter, tile, right=right)


class WallPanel(Panel):
    def __init__(self, pictures: Pictures) -> None:
        self.tiles = _Tiles(pictures)
        super().__init__("Gallery wall", self.tiles)
        about = "Each tile is the accumulated answer for one stimulus, faint until it has settled."
        self.remark.setText(about if self.tiles.places else _NEEDS_TABLE)

    def clear(self) -> None:
        self.tiles.answers.clear()
        self.tiles.update()
        self.title.setText("Gallery wall")

    def add(self, trials: list[Trial]) -> None:
        tiles = self.tiles
        for trial in trials:
            if trial.accumulated is not None and trial.marker in tiles.places:
                tiles.answers[trial.marker] = trial.accumulated
                tiles.update(tiles.tile(tiles.places[trial.marker]))
        if trials and tiles.answers:
            settled = sum(answer.settled for answer in tiles.answers.values())
            self.title.setText(f"Gallery wall: {settled} of {len(tiles.places)} settled")

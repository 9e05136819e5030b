"""The electrodes on a head, each marked with its condition."""

from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PyQt6.QtWidgets import QWidget

from gui.theme import ALERT, DARK, theme
from realtime.diagnostics.quality import Condition, Quality, head_position

LETTERS = {Condition.FLAT: "F", Condition.RAILING: "R", Condition.NOISY: "N", Condition.MAINS: "M"}
LEGEND = "Circles are good. Squares: " + ", ".join(f"{letter} {name}" for name, letter in LETTERS.items()) + "."
_EXTENT = 1.3


class HeadMap(QWidget):
    """A good electrode is a circle with its name, and a faulty one a square with its fault's letter below that.

    Electrodes with no 10-05 name have no place on the head, so if most are such, all go on a grid.
    """

    def __init__(self) -> None:
        super().__init__()
        self.quality: Quality | None = None

    def show_quality(self, quality: Quality | None) -> None:
        self.quality = quality
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if self.quality is None:
            return
        places = [head_position(name) for name in self.quality.names]
        count, unit = len(places), min(self.width(), self.height()) / (2 * _EXTENT)
        radius, on_head = unit * min(0.09, 0.72 / count**0.5), 2 * places.count(None) < count
        if not on_head:
            columns = int(count**0.5) + 1
            places = [(2.2 * (i % columns) / columns - 1, 1 - 2.2 * (i // columns) / columns) for i in range(count)]
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(self.width() / 2, self.height() / 2)
            painter.setPen(QPen(QColor(theme().faint), 2))
            if on_head:
                painter.drawEllipse(QPointF(), unit, unit)
                painter.drawPolyline(
                    [QPointF(x * unit, y * unit) for x, y in ((-0.12, -0.99), (0, -1.15), (0.12, -0.99))]
                )
            font = painter.font()
            font.setPixelSize(max(round(0.68 * radius), 6))
            painter.setFont(font)
            for name, condition, place in zip(self.quality.names, self.quality.conditions, places, strict=True):
                if place is not None:
                    _draw(
                        painter,
                        QRectF(place[0] * unit - radius, -place[1] * unit - radius, 2 * radius, 2 * radius),
                        name,
                        condition,
                    )


def _draw(painter: QPainter, box: QRectF, name: str, condition: Condition) -> None:
    good = condition is Condition.GOOD
    painter.setPen(QPen(QColor(theme().right if good else DARK.window), 1.5))
    painter.setBrush(QColor(theme().panel if good else ALERT))
    (painter.drawEllipse if good else painter.drawRect)(box)
    painter.setPen(QColor(theme().text if good else DARK.window))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, name if good else f"{name}\n{LETTERS[condition]}")

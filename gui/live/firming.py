"""One stimulus's answer over its repetitions, as a bar for each."""

from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QBrush, QColor, QPainter, QPaintEvent
from PyQt6.QtWidgets import QWidget

from gui.live.card import FAINT
from gui.theme import theme

MOST_BARS = 24


class Firming(QWidget):
    """A bar's height is the confidence after that repetition. A wrong answer is orange and hatched."""

    def __init__(self) -> None:
        super().__init__()
        self.steps: list[tuple[float, bool | None]] = []
        self.dimmed = False

    def show_steps(self, steps: list[tuple[float, bool | None]]) -> None:
        self.steps, self.dimmed = steps[-MOST_BARS:], False
        self.update()

    def dim(self) -> None:
        self.dimmed = True
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        colours, line = theme(), self.fontMetrics().height()
        area = QRectF(0, 4, self.width(), self.height() - 2 * line - 14)
        width = area.width() / max(len(self.steps), 6)
        with QPainter(self) as painter:
            painter.setOpacity(FAINT if self.dimmed else 1.0)
            painter.fillRect(area, QColor(colours.window))
            for index, (confidence, right) in enumerate(self.steps):
                colour = QColor({True: colours.right, False: colours.wrong, None: colours.text}[right])
                pattern = Qt.BrushStyle.Dense4Pattern if right is False else Qt.BrushStyle.SolidPattern
                height = confidence * area.height()
                painter.fillRect(
                    QRectF(index * width + 1, area.bottom() - height, width - 2, height), QBrush(colour, pattern)
                )
            painter.setPen(QColor(colours.faint))
            caption = QRectF(0, area.bottom() + 10, self.width(), 2 * line)
            fits = self.fontMetrics().horizontalAdvance("by repetition") <= self.width()
            painter.drawText(caption, Qt.AlignmentFlag.AlignCenter, "confidence" + ",\nby repetition" * fits)

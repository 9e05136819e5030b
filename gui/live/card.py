"""One picture with its name, its score and a bar for its probability."""

from dataclasses import dataclass, field

from PyQt6.QtCore import QRect, Qt
from PyQt6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPixmap
from PyQt6.QtWidgets import QSizePolicy, QWidget

from gui.theme import RIGHT, WRONG, theme

FAINT = 0.25


@dataclass(frozen=True)
class Face:
    """`right` is None for a picture that is not judged. A `provisional` answer may yet change."""

    name: str = ""
    detail: str = ""
    picture: QPixmap = field(default_factory=QPixmap)
    probability: float | None = None
    right: bool | None = None
    provisional: bool = False


class Card(QWidget):
    """It is `dimmed` while it shows a trial that is no longer the latest."""

    def __init__(self) -> None:
        super().__init__()
        self.face, self.dimmed = Face(), False
        self.setMinimumSize(60, 100)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)

    def show_face(self, face: Face) -> None:
        self.face, self.dimmed = face, False
        self.update()

    def dim(self) -> None:
        self.dimmed = True
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        face, colours, line_px = self.face, theme(), self.fontMetrics().height()
        bar_px, gap_px = round(0.4 * line_px), line_px // 4
        below_px = 2 * line_px + bar_px + 2 * gap_px
        side = max(min(self.width(), self.height() - below_px) - gap_px, 1)
        frame = QRect((self.width() - side) // 2, self.height() - side - below_px, side, side)
        name, ink = judged(face.name, face.right)
        with QPainter(self) as painter:
            painter.setOpacity(FAINT if self.dimmed else 1.0)
            painter.fillRect(frame, QColor(colours.window))
            draw_picture(painter, frame, face.picture)
            if face.right or face.provisional:
                style = Qt.PenStyle.DotLine if face.provisional else Qt.PenStyle.SolidLine
                edge = QColor(colours.right if face.right else colours.faint)
                painter.setPen(QPen(edge, gap_px, style, join=Qt.PenJoinStyle.MiterJoin))
                painter.drawRect(frame.adjusted(2, 2, -2, -2))
            if face.right is not None:
                draw_sign(painter, frame, right=face.right)
            bar = QRect(frame.left(), frame.bottom() + gap_px, side, bar_px)
            if face.probability is not None:
                painter.fillRect(bar, QColor(colours.line))
                painter.fillRect(bar.adjusted(0, 0, -round(side * (1 - face.probability)), 0), QColor(colours.text))
            for row, (text, colour) in enumerate(((name, ink), (face.detail, colours.faint))):
                place = QRect(0, bar.bottom() + gap_px + row * line_px, self.width(), line_px)
                text = self.fontMetrics().elidedText(" ".join(text.split()), Qt.TextElideMode.ElideRight, place.width())
                painter.setPen(QColor(colour))
                painter.drawText(place, Qt.AlignmentFlag.AlignCenter, text)


def judged(name: str, right: bool | None) -> tuple[str, str]:
    """An answer with its sign, and its colour."""
    if right is None:
        return name, theme().text
    return (f"{RIGHT} {name}", theme().right) if right else (f"{WRONG} {name}", theme().wrong)


def draw_picture(painter: QPainter, frame: QRect, picture: QPixmap) -> None:
    if not picture.isNull():
        target = QRect(frame.topLeft(), picture.size().scaled(frame.size(), Qt.AspectRatioMode.KeepAspectRatio))
        target.moveCenter(frame.center())
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawPixmap(target, picture)


def draw_sign(painter: QPainter, frame: QRect, *, right: bool) -> None:
    side, font = max(frame.width() // 4, 13), painter.font()
    corner = QRect(frame.right() - side + 1, frame.bottom() - side + 1, side, side)
    font.setPixelSize(side - 2)
    painter.save()
    painter.setFont(font)
    painter.fillRect(corner, QColor(theme().right if right else theme().wrong))
    painter.setPen(QColor(theme().panel))
    painter.drawText(corner, Qt.AlignmentFlag.AlignCenter, RIGHT if right else WRONG)
    painter.restore()

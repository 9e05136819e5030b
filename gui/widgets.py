"""Small parts that the panels share. Text is always plain, since names come from users' files."""

import pyqtgraph as pg
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QPainter, QPaintEvent, QPalette
from PyQt6.QtWidgets import QFrame, QLabel, QSizePolicy, QVBoxLayout, QWidget


class Text(QLabel):
    """With `elide`, a line too long for its place is cut short, so that no name can stretch the window."""

    def __init__(
        self, text: str = "", *, scale: float = 1.0, bold: bool = False, faint: bool = False, elide: bool = False
    ) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * scale)
        font.setBold(bold)
        self.setFont(font)
        self._elide = elide
        if faint:
            self.setForegroundRole(QPalette.ColorRole.PlaceholderText)
        if elide:
            self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if not self._elide:
            super().paintEvent(event)
            return
        line = self.fontMetrics().elidedText(" ".join(self.text().split()), Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.setPen(self.palette().color(self.foregroundRole()))
            painter.drawText(self.rect(), self.alignment(), line)


class Panel(QFrame):
    """A heading, a remark below it, and a body."""

    def __init__(self, title: str, body: QWidget) -> None:
        super().__init__()
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)
        self.title, self.remark = Text(title, bold=True, elide=True), Text(faint=True, elide=True)
        layout = QVBoxLayout(self)
        layout.setSpacing(2)
        for widget, stretch in ((self.title, 0), (self.remark, 0), (body, 1)):
            layout.addWidget(widget, stretch)


def still_plot() -> pg.PlotWidget:
    """A plot that the mouse cannot move."""
    plot = pg.PlotWidget(enableMenu=False)
    plot.setMouseEnabled(False, False)
    plot.hideButtons()
    plot.setMinimumSize(160, 100)
    plot.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
    return plot

"""Small parts that the panels share. Text is always plain, since names come from users' files."""

import logging
import math
import time

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QFont, QKeySequence, QPainter, QPaintEvent, QPalette, QShortcut
from PyQt6.QtWidgets import QFrame, QGridLayout, QHBoxLayout, QLabel, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from gui.theme import ALERT, DARK
from realtime.live.alarms import watch
from realtime.live.feed import Feed, drain

_WARNING_STAYS_S = 15.0


class Text(QLabel):
    """With `elide`, a line too long for its place is cut short, so that no name can stretch the window."""

    def __init__(
        self, text: str = "", *, scale: float = 1.0, bold: bool = False, faint: bool = False, elide: bool = False
    ) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        font = QFont()
        if scale != 1:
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
    """A heading, a remark below it, and a body. A control may sit in the `corner` beside the first two."""

    def __init__(self, title: str, body: QWidget, *, corner: QWidget | None = None) -> None:
        super().__init__()
        self.setBackgroundRole(QPalette.ColorRole.AlternateBase)
        self.setAutoFillBackground(True)
        self.title, self.remark = Text(title, bold=True, elide=True), Text(faint=True, elide=True)
        layout = QVBoxLayout(self)
        layout.setSpacing(2)
        heading = QGridLayout()
        heading.setSpacing(2)
        heading.setColumnStretch(0, 1)
        heading.addWidget(self.title, 0, 0)
        heading.addWidget(self.remark, 1, 0)
        if corner is not None:
            heading.addWidget(corner, 0, 1, 2, 1)
        layout.addLayout(heading)
        layout.addWidget(body, 1)


class Notice(Text):
    """The latest message. A warning stays for a while, whatever else is said."""

    def __init__(self) -> None:
        super().__init__()
        self.setWordWrap(True)
        self.setMinimumWidth(1)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._warned_s = -math.inf

    def warn(self, message: str) -> None:
        self._warned_s = time.monotonic()
        self.setStyleSheet(f"background: {ALERT}; color: {DARK.window}; padding: 4px")
        self.setText(f"⚠ {time.strftime('%H:%M:%S')}  {message}")

    def tell(self, message: str, *, now: bool = False) -> None:
        if now or time.monotonic() - self._warned_s > _WARNING_STAYS_S:
            self.setStyleSheet("")
            self.setText(message)

    def take(self, feed: Feed) -> None:
        """An alarm has a place of its own. Its end takes the place of the warnings that came with it."""
        for notice in drain(feed.notices):
            if notice.name != watch.__name__:
                (self.warn if notice.levelno >= logging.WARNING else self.tell)(notice.getMessage())
            elif notice.levelno < logging.WARNING:
                self.tell(notice.getMessage(), now=True)


class Button(QPushButton):
    """Its shortcut belongs to `owner`, and is part of its label. A `brief` one has it as its tooltip."""

    def __init__(self, name: str, keys: str, owner: QWidget, *, brief: bool = False) -> None:
        super().__init__()
        self._keys, self._brief = QKeySequence(keys), brief
        self.rename(name)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        QShortcut(self._keys, owner).activated.connect(self.click)

    def rename(self, name: str) -> None:
        keys = self._keys.toString(QKeySequence.SequenceFormat.NativeText)
        self.setText(name if self._brief else f"{name} ({keys})")
        if self._brief:
            self.setToolTip(keys)
            self.setMinimumWidth(self.fontMetrics().horizontalAdvance(f"  {name}  "))


def side_by_side(*widgets: QWidget) -> QWidget:
    row = QHBoxLayout(holder := QWidget())
    row.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        row.addWidget(widget, 1)
    return holder

"""The size of the session that the choices would give, with its first candidates."""

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtGui import QIcon, QPixmap
from PyQt6.QtWidgets import QFrame, QListView, QListWidget, QListWidgetItem, QVBoxLayout

from gui.widgets import Text
from gui.workstation.fields import paragraph
from realtime.errors import listing
from realtime.guided.choices import Choices
from realtime.guided.pictures import Pictures
from realtime.guided.size import Size, counted
from realtime.stimuli.pictures import read_picture, thumbnail

_MOST_SHOWN = 12


class SizePanel(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.headline, self.remark, self.strip = Text(scale=1.2, bold=True, elide=True), paragraph(), QListWidget()
        side = 3 * self.fontMetrics().height()
        self.strip.setFlow(QListView.Flow.LeftToRight)
        self.strip.setIconSize(QSize(side, side))
        self.strip.setFixedHeight(side + 8)
        self.strip.setFrameShape(QFrame.Shape.NoFrame)
        self.strip.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.strip.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.strip.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.strip.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        if viewport := self.strip.viewport():
            viewport.setAutoFillBackground(False)
        column = QVBoxLayout(self)
        column.setContentsMargins(9, 0, 9, 0)
        column.setSpacing(2)
        for widget in (self.headline, self.remark, self.strip):
            column.addWidget(widget)

    def show_none(self, headline: str, remark: str) -> None:
        self.headline.setText(headline)
        self.remark.setText(remark)
        self.strip.clear()

    def show_pictures(self, pictures: Pictures) -> None:
        self.strip.clear()
        for marker, one in list(pictures.table.stimuli.items())[:_MOST_SHOWN]:
            (image := QPixmap()).loadFromData(thumbnail(read_picture(one.pictures[0])))
            several = f", {counted(len(one.pictures), 'picture')}" * (len(one.pictures) > 1)
            self.strip.addItem(QListWidgetItem(QIcon(image), f"{one.id[:24]}{several}  \u2028marker {marker[:24]}  "))

    def show_size(self, pictures: Pictures, choices: Choices) -> None:
        size = Size.of(pictures.table, choices)
        self.headline.setText(size.in_words())
        loose = listing((name[:40] for name in pictures.loose), 3)
        doubts = {
            size.doubt(): bool(size.doubt()),
            f"A picture beside the folders is a class too: {loose}. Move it away if it is none.": bool(loose),
            "A folder's markers are numbered by name, as below. If yours differ, choose a table.": (
                pictures.numbered and not choices.presents
            ),
        }
        if any(doubts.values()):
            self.remark.setText("\n".join(f"⚠ {doubt}" for doubt, holds in doubts.items() if holds))
        elif choices.model or choices.gallery:
            self.remark.setText("The answers will come from the gallery, which may have other candidates too.")
        else:
            self.remark.setText(f"Each answer will be one of {counted(size.candidates, 'candidate')}.")

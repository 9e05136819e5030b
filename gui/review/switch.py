"""A button that stays pressed."""

from PyQt6.QtGui import QColor, QPaintEvent, QPalette
from PyQt6.QtWidgets import QStyle, QStyleOptionButton, QStylePainter, QWidget

from gui.theme import theme
from gui.widgets import Button


class Switch(Button):
    """The style's own look of a pressed button is too faint, and a style sheet would not follow the theme."""

    def __init__(self, name: str, keys: str, owner: QWidget) -> None:
        super().__init__(name, keys, owner)
        self.setCheckable(True)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        self.initStyleOption(option := QStyleOptionButton())
        if self.isChecked():
            option.palette.setColor(QPalette.ColorRole.Button, QColor(theme().right))
            option.palette.setColor(QPalette.ColorRole.ButtonText, QColor(theme().panel))
        QStylePainter(self).drawControl(QStyle.ControlElement.CE_PushButton, option)

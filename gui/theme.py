"""Colours. Right and wrong are blue and orange, which colour-blind eyes tell apart, and always carry a sign."""

from dataclasses import dataclass

import pyqtgraph as pg
from PyQt6.QtGui import QColor, QPalette
from PyQt6.QtWidgets import QApplication

RIGHT, WRONG, REVISED = "✓", "✗", "↻"


@dataclass(frozen=True)
class Theme:
    window: str
    panel: str
    text: str
    faint: str
    line: str
    right: str
    wrong: str
    alert: str


DARK = Theme("#14171c", "#1e232b", "#e8ebf0", "#9aa4b2", "#39414d", "#56b4e9", "#e69f00", "#f0e442")
_current = DARK


def theme() -> Theme:
    return _current


def apply_theme(chosen: Theme) -> None:
    global _current
    _current = chosen
    role = QPalette.ColorRole
    palette = QPalette(QColor(chosen.line), QColor(chosen.window))
    for roles, colour in (
        ((role.WindowText, role.Text, role.ButtonText), chosen.text),
        ((role.Base, role.AlternateBase), chosen.panel),
        ((role.PlaceholderText,), chosen.faint),
        ((role.Highlight,), chosen.right),
        ((role.HighlightedText,), chosen.window),
    ):
        for one in roles:
            palette.setColor(one, QColor(colour))
    palette.setColor(QPalette.ColorGroup.Disabled, role.ButtonText, QColor(chosen.faint))
    QApplication.setPalette(palette)
    pg.setConfigOptions(background=chosen.panel, foreground=chosen.faint)

"""Colours. Right and wrong are blue and orange, which colour-blind eyes tell apart, and always carry a sign."""

from dataclasses import dataclass

from PyQt6.QtGui import QColor, QPalette
from PyQt6.QtWidgets import QApplication

RIGHT, WRONG, REVISED = "✓", "✗", "↻"


@dataclass(frozen=True)
class Theme:
    window: str
    panel: str
    field: str
    text: str
    faint: str
    line: str
    right: str
    wrong: str


DARK = Theme("#14171c", "#1e232b", "#323a46", "#e8ebf0", "#9aa4b2", "#39414d", "#56b4e9", "#e69f00")
LIGHT = Theme("#e9ecf0", "#ffffff", "#ffffff", "#1a1d21", "#555e69", "#c9ced6", "#0072b2", "#c05200")
ALERT = "#f0e442"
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
        ((role.AlternateBase,), chosen.panel),
        ((role.Base,), chosen.field),
        ((role.PlaceholderText,), chosen.faint),
        ((role.Highlight,), chosen.right),
        ((role.HighlightedText,), chosen.panel),
    ):
        for one in roles:
            palette.setColor(one, QColor(colour))
    for one in (role.ButtonText, role.Text, role.WindowText):
        palette.setColor(QPalette.ColorGroup.Disabled, one, QColor("#808893"))
    QApplication.setPalette(palette)


def toggle_theme() -> None:
    apply_theme(LIGHT if _current is DARK else DARK)

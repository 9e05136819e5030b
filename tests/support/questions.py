"""Answers the questions that a window asks."""

from PyQt6.QtWidgets import QMessageBox


def question(window):
    (box,) = (box for box in window.findChildren(QMessageBox) if box.isVisible())
    return box


def answer(window, *, yes):
    """Gives the question's text."""
    text = (box := question(window)).text()
    next(button for button in box.buttons() if (button is box.escapeButton()) != yes).click()
    return text

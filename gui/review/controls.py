"""The buttons and keys that move through a session."""

from functools import partial

from PyQt6.QtCore import QSignalBlocker, Qt
from PyQt6.QtGui import QKeySequence, QShortcut
from PyQt6.QtWidgets import QAbstractSpinBox, QButtonGroup, QHBoxLayout, QSpinBox, QWidget

from gui.review.switch import Switch
from gui.review.trial_list import TrialList
from gui.widgets import Button
from realtime.replay.review import Selection

_FAR = 10**9
_STEPS = {"Up": -1, "Down": 1, "PgUp": -10, "PgDown": 10, "Home": -_FAR, "End": _FAR}


class Stepper(QWidget):
    def __init__(self, trials: TrialList, owner: QWidget) -> None:
        """Shortcuts belong to `owner`."""
        super().__init__()
        self._trials = trials
        self.previous, self.next, self.number = Button("◀", "Left", owner), Button("▶", "Right", owner), QSpinBox()
        self.number.setPrefix("Trial ")
        self.number.setRange(0, 999_999)
        self.number.setKeyboardTracking(False)
        self.number.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.number.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.filters = {selection: Switch(selection, selection[0], owner) for selection in Selection}
        row, group = QHBoxLayout(self), QButtonGroup(self)
        row.setContentsMargins(0, 0, 0, 0)
        for widget in (self.previous, self.number, self.next, *self.filters.values()):
            row.addWidget(widget)
        for selection, button in self.filters.items():
            group.addButton(button)
            button.clicked.connect(partial(self._select, selection))
        self.filters[Selection.ALL].setChecked(True)
        self.previous.clicked.connect(lambda: trials.step(-1))
        self.next.clicked.connect(lambda: trials.step(1))
        for keys, rows in _STEPS.items():
            QShortcut(QKeySequence(keys), owner).activated.connect(partial(trials.step, rows))
        self.number.editingFinished.connect(self._go_to_typed)
        trials.moved.connect(self._follow)

    @property
    def selection(self) -> Selection:
        return next(selection for selection, button in self.filters.items() if button.isChecked())

    def go_to(self, number: int) -> None:
        """If the filter hides that trial, all are listed again."""
        self._trials.go_to(number)
        if self._trials.trial is None or self._trials.trial.number != number:
            self.filters[Selection.ALL].click()
            self._trials.go_to(number)

    def _select(self, selection: Selection, _checked: bool) -> None:
        self._trials.select(selection)

    def _go_to_typed(self) -> None:
        with QSignalBlocker(self.number):
            self.number.clearFocus()
        self.go_to(self.number.value())
        self._follow()

    def _follow(self) -> None:
        self.number.setValue(0 if self._trials.trial is None else self._trials.trial.number)

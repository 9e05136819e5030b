"""The session's trials, or only the wrong or the refused ones, with one of them chosen."""

from bisect import bisect_left
from operator import attrgetter

from PyQt6.QtCore import Qt, pyqtSignal

from gui.live.history import LEGEND, NOTED, HistoryPanel, TrialsModel
from realtime.decoding.records import Trial
from realtime.replay.review import Review, Selection


class TrialList(HistoryPanel):
    """`moved` comes whenever another trial is chosen, or there is none to choose."""

    moved = pyqtSignal()

    def __init__(self, review: Review) -> None:
        super().__init__(TrialsModel(review.catalogue, review.noted))
        self._review, self._number = review, 1
        self.model.revisions = review.revisions
        self.remark.setText(f"{LEGEND}, {NOTED} note")
        self.table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        chooser = self.table.selectionModel()
        assert chooser is not None
        chooser.currentRowChanged.connect(self._chose)

    @property
    def trial(self) -> Trial | None:
        return self.model.trials[row] if (row := self.table.currentIndex().row()) >= 0 else None

    def select(self, selection: Selection) -> None:
        """It stays at its trial, or goes to the next that is listed."""
        self.model.beginResetModel()
        self.model.trials = self._review.select(selection)
        self.model.endResetModel()
        count, total = len(self.model.trials), len(self._review.trials)
        self.title.setText(f"{selection} trials: {count}" + f" of {total}" * (selection is not Selection.ALL))
        self.go_to(self._number)
        if not count:
            self.moved.emit()

    def go_to(self, number: int) -> None:
        self._choose(bisect_left(self.model.trials, number, key=attrgetter("number")))

    def step(self, rows: int) -> None:
        self._choose(self.table.currentIndex().row() + rows)

    def _choose(self, row: int) -> None:
        self.table.setCurrentIndex(self.model.index(max(min(row, len(self.model.trials) - 1), 0), 0))

    def _chose(self) -> None:
        if self.trial is not None:
            self._number = self.trial.number
        self.moved.emit()

"""A list of trials with their revisions. Live, it holds the latest, newest first."""

import html
from collections import deque
from collections.abc import Callable, Collection, Sequence
from typing import Any

from PyQt6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PyQt6.QtGui import QColor, QResizeEvent
from PyQt6.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from gui.live.card import judged
from gui.theme import REVISED, theme
from gui.widgets import Panel
from realtime.decoding.records import Revision, Trial
from realtime.epochs.outcomes import Status, cause
from realtime.store.catalogue import Catalogue, is_refused

KEPT_TRIALS = 5000
NOTED = "✎"
LEGEND = f"{REVISED} revised, × repetitions, * calibration"
_COLUMNS = ("Trial", "Shown", "Answer", "Revised")
_ANSWER, _ANSWER_SHARE = _COLUMNS.index("Answer"), 0.38
_TOP_LEVEL = QModelIndex()


class TrialsModel(QAbstractTableModel):
    """`revisions` are by trial number, and `noted` are the numbers of the trials that have an operator's note."""

    def __init__(self, catalogue_of: Callable[[Trial], Catalogue], noted: Collection[int] = ()) -> None:
        super().__init__()
        self._catalogue_of, self._noted = catalogue_of, noted
        self.trials: Sequence[Trial] = ()
        self.revisions: dict[int, Revision] = {}

    def rowCount(self, parent: QModelIndex = _TOP_LEVEL) -> int:
        return 0 if parent.isValid() else len(self.trials)

    def columnCount(self, parent: QModelIndex = _TOP_LEVEL) -> int:
        return 0 if parent.isValid() else len(_COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        wanted = role == Qt.ItemDataRole.DisplayRole and orientation is Qt.Orientation.Horizontal
        return _COLUMNS[section] if wanted else None

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.ToolTipRole and (reason := self.trials[index.row()].reason):
            return f"<p>{html.escape(reason)}</p>"
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ForegroundRole):
            return None
        text, colour = self._cell(self.trials[index.row()], _COLUMNS[index.column()])
        return text if role == Qt.ItemDataRole.DisplayRole else QColor(colour)

    def _cell(self, trial: Trial, column: str) -> tuple[str, str]:
        catalogue = self._catalogue_of(trial)
        if column == "Trial":
            signs = "*" * (trial.status is Status.CALIBRATION) + f" {NOTED}" * (trial.number in self._noted)
            return f"{trial.number}{signs}", theme().faint
        if column == "Shown":
            return catalogue.shown_name(trial.marker), theme().text
        if column == "Answer":
            if trial.answer is None:
                return "refused: " * is_refused(trial) + cause(trial.reason or ""), theme().faint
            return judged(trial.answer.top[0], catalogue.is_right(trial.answer.top[0], trial.marker))
        if (revision := self.revisions.get(trial.number)) is None:
            return "", theme().text
        text, colour = judged(revision.top[0], catalogue.is_right(revision.top[0], trial.marker))
        return f"{REVISED} {text}" + (f" ×{revision.repetitions}" if revision.repetitions > 1 else ""), colour


class HistoryModel(TrialsModel):
    trials: deque[Trial]

    def __init__(self, catalogue: Catalogue) -> None:
        super().__init__(lambda _: catalogue)
        self.trials = deque()

    def add(self, records: Sequence[Trial | Revision]) -> None:
        if trials := [record for record in records if isinstance(record, Trial)]:
            self.beginInsertRows(_TOP_LEVEL, 0, len(trials) - 1)
            self.trials.extendleft(trials)
            self.endInsertRows()
        if len(self.trials) > KEPT_TRIALS:
            self.beginRemoveRows(_TOP_LEVEL, KEPT_TRIALS, len(self.trials) - 1)
            while len(self.trials) > KEPT_TRIALS:
                self.revisions.pop(self.trials.pop().number, None)
            self.endRemoveRows()
        oldest = self.trials[-1].number if self.trials else 0
        if revisions := {r.trial: r for r in records if isinstance(r, Revision) and r.trial >= oldest}:
            self.revisions |= revisions
            self.dataChanged.emit(self.index(0, 0), self.index(len(self.trials) - 1, len(_COLUMNS) - 1))


class _Table(QTableView):
    """An answer's column is the widest, since it also holds the reason of a refusal."""

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self.setColumnWidth(_ANSWER, round(_ANSWER_SHARE * self.width()))
        super().resizeEvent(event)


class HistoryPanel(Panel):
    def __init__(self, model: TrialsModel) -> None:
        self.table = _Table()
        super().__init__("History", self.table)
        self.remark.setText(f"Click to inspect. {LEGEND}")
        self.model = model
        self.table.setModel(model)
        self.table.setShowGrid(False)
        if (viewport := self.table.viewport()) is not None:
            viewport.setAutoFillBackground(False)
        self.table.setWordWrap(False)
        self.table.setFrameShape(QTableView.Shape.NoFrame)
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        rows, columns = self.table.verticalHeader(), self.table.horizontalHeader()
        assert rows is not None and columns is not None
        rows.hide()
        rows.setMinimumSectionSize(1)
        rows.setDefaultSectionSize(self.fontMetrics().height() + 4)
        columns.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        columns.setHighlightSections(False)
        columns.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        for fixed in (0, _ANSWER):
            columns.setSectionResizeMode(fixed, QHeaderView.ResizeMode.Fixed)
        columns.resizeSection(0, self.fontMetrics().horizontalAdvance(f"000000 {NOTED}"))

    def chosen(self) -> Trial | None:
        rows = self.table.selectedIndexes()
        return self.model.trials[rows[0].row()] if rows else None

"""The signal check during a session, on the session's own EEG. Electrodes are marked bad here."""

from PyQt6.QtCore import QSignalBlocker, Qt
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QDialog, QHBoxLayout, QPushButton, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from gui.theme import theme
from gui.widgets import Notice, Panel, Text
from gui.workstation.head_map import LEGEND, HeadMap
from realtime.decoding.inputs import MarkBad, MarkGood
from realtime.diagnostics.quality import Condition, Quality
from realtime.eeg.channels import electrode_key
from realtime.errors import UserError, listing
from realtime.live.marks import bad_from_the_start
from realtime.live.session import LiveSession
from realtime.live.snapshot import Snapshot

_NAME, _CONDITION, _SIZE, _BAD = range(4)
_HOW = "Tick an electrode to decode and train without it, from the next trial on. It is still recorded."


class SignalCheck(QDialog):
    """The session goes on while it is open."""

    def __init__(self, session: LiveSession, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Check the signal")
        self._session = session
        self.head, self.table, self.findings, self.notice = HeadMap(), QTreeWidget(), Text(), Notice()
        self.findings.setWordWrap(True)
        self.table.setHeaderLabels(["Electrode", "Condition", "RMS", "Marked bad"])
        self.table.setRootIsDecorated(False)
        self.table.itemChanged.connect(self._mark)
        self.verdict = Panel("Waiting for EEG", self.head)
        self.verdict.remark.setText(LEGEND)
        close = QPushButton("Close")
        close.clicked.connect(self.accept)
        top, bottom, column = QHBoxLayout(), QHBoxLayout(), QVBoxLayout(self)
        top.addWidget(self.verdict, 1)
        top.addWidget(self.table, 1)
        bottom.addWidget(self.notice, 1)
        bottom.addWidget(close)
        column.addLayout(top, 1)
        column.addWidget(self.findings)
        column.addLayout(bottom)
        self.notice.tell(_HOW)
        self.resize(58 * self.fontMetrics().height(), 34 * self.fontMetrics().height())
        self.rows: dict[str, QTreeWidgetItem] = {}
        self._shown: tuple[Quality | None, tuple[str, ...]] | None = None

    def show_snapshot(self, snapshot: Snapshot) -> None:
        quality, marked = snapshot.quality, snapshot.marked
        if self._shown is not None and quality is self._shown[0] and marked == self._shown[1]:
            return
        self._shown = (quality, marked)
        self.head.show_quality(quality)
        if quality is None:
            self.verdict.title.setText("Waiting for EEG")
            self.findings.setText("")
            return
        self.verdict.title.setText(quality.in_words())
        lines = quality.faults(but=marked)
        self.findings.setText("\n".join([*lines, *[f"Marked bad: {listing(marked, 20)}."] * bool(marked)]))
        with QSignalBlocker(self.table):
            self._fill(quality, marked, {name for alarm in snapshot.alarms for name in alarm.electrodes})

    def _fill(self, quality: Quality, marked: tuple[str, ...], alarmed: set[str]) -> None:
        """Rows keep their places while it is open, so that none moves from under the pointer."""
        if self.rows.keys() != set(quality.names):
            self.table.clear()
            first = alarmed.union(marked)
            order = sorted(dict.fromkeys(quality.names), key=lambda name: name not in first)
            self.rows = {name: QTreeWidgetItem(self.table, [name]) for name in order}
        started = self._session.feed.started
        anyway = set() if started is None else bad_from_the_start(started)
        for name, condition, rms_uv in zip(quality.names, quality.conditions, quality.rms_uv, strict=True):
            row, bad = self.rows[name], name in marked or electrode_key(name) in anyway
            row.setText(_CONDITION, condition.value + " ⚠" * (name in alarmed))
            sound = condition is Condition.GOOD and name not in alarmed
            row.setForeground(_CONDITION, QColor(theme().text if sound else theme().wrong))
            row.setText(_BAD, "bad" * bad)
            row.setText(_SIZE, f"{rms_uv:.1f} µV")
            row.setCheckState(_BAD, Qt.CheckState.Checked if bad else Qt.CheckState.Unchecked)

    def _mark(self, row: QTreeWidgetItem) -> None:
        name, bad = row.text(_NAME), row.checkState(_BAD) is Qt.CheckState.Checked
        try:
            self._session.request(MarkBad(name) if bad else MarkGood(name))
        except UserError as error:
            self.notice.warn(str(error))
            with QSignalBlocker(self.table):
                row.setCheckState(_BAD, Qt.CheckState.Unchecked if bad else Qt.CheckState.Checked)
        else:
            self.notice.tell(_HOW, now=True)

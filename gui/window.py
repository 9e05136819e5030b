"""The window of a live session. It polls the session's feed, so the session never waits for it."""

import logging
import time

from PyQt6.QtCore import QTimer, pyqtSignal
from PyQt6.QtGui import QKeySequence, QShortcut
from PyQt6.QtWidgets import QGridLayout, QWidget

from gui.accuracy import AccuracyPanel
from gui.eeg import EegPanel
from gui.header import Header
from gui.history import HistoryPanel
from gui.pictures import Pictures
from gui.retrieval import RetrievalPanel
from gui.widgets import Text
from realtime.decoding.records import Revision, Trial
from realtime.session.feed import Snapshot, drain
from realtime.session.live import LiveSession
from realtime.session.setup import Setup
from realtime.session.trace import TraceFollower

log = logging.getLogger(__name__)

SIZE_PX = (1340, 700)
_SMALLEST_PX = (1000, 560)
_FRAME_MS = 30
_WARNING_STAYS_S = 15.0


class Results:
    """The panels that need a model."""

    def __init__(self, setup: Setup) -> None:
        pictures = Pictures(setup)
        self.retrieval = RetrievalPanel(setup, pictures)
        self.history = HistoryPanel(setup, pictures)
        self.accuracy = AccuracyPanel(len(setup.gallery.ids))
        self._latest: Trial | None = None
        self._showing: tuple[Trial | None, bool] = (None, False)

    def refresh(self, records: list[Trial | Revision], snapshot: Snapshot) -> None:
        self.history.model.add(records)
        self._latest = next((r for r in reversed(records) if isinstance(r, Trial) and r.answer), self._latest)
        chosen = self.history.chosen()
        if (trial := chosen or self._latest) is not None and (trial, chosen is not None) != self._showing:
            self._showing = (trial, chosen is not None)
            self.retrieval.show_trial(trial, "Held for inspection. Esc returns to the live trials." if chosen else "")
        self.accuracy.show_snapshot(snapshot)


class SessionWindow(QWidget):
    finished = pyqtSignal()
    refreshed = pyqtSignal(list, Snapshot)

    def __init__(self, session: LiveSession) -> None:
        super().__init__()
        self.setWindowTitle("bicap-live")
        self.resize(*SIZE_PX)
        self.setMinimumSize(*_SMALLEST_PX)
        self._session, setup = session, session.setup
        self._follower = TraceFollower(session.feed, session.rig, setup.model.manifest.spec.channels if setup else ())
        self.header, self.eeg, self.notice = Header(setup), EegPanel(), Text(faint=True)
        self.notice.setWordWrap(True)
        self.notice.setMinimumWidth(1)
        self.results = None if setup is None else Results(setup)
        self._warned_s = -_WARNING_STAYS_S
        self._failed = False

        grid = QGridLayout(self)
        grid.setSizeConstraint(QGridLayout.SizeConstraint.SetNoConstraint)
        grid.addWidget(self.header, 0, 0, 1, 3)
        grid.addWidget(self.notice, 3, 0, 1, 3)
        grid.addWidget(self.eeg, 2, 0, 1, 1 if self.results else 3)
        grid.setRowStretch(2, 6)
        if self.results is not None:
            grid.addWidget(self.results.retrieval, 1, 0, 1, 3)
            grid.addWidget(self.results.history, 2, 1)
            grid.addWidget(self.results.accuracy, 2, 2)
            grid.setRowStretch(1, 5)
            for column, stretch in enumerate((10, 9, 9)):
                grid.setColumnStretch(column, stretch)
            QShortcut(QKeySequence("Esc"), self).activated.connect(self.results.history.table.clearSelection)

        # The timer also gives Python its turn to handle signals while Qt's loop runs.
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._tick)
        self._timer.start(_FRAME_MS)

    def refresh(self) -> None:
        snapshot, records = self._session.snapshot(), list(drain(self._session.feed.records))
        self.refreshed.emit(records, snapshot)
        self.header.show_snapshot(snapshot)
        if self.results is not None:
            self.results.refresh(records, snapshot)
        if (trace := self._follower.update()) is not None:
            self.eeg.show_trace(trace)
        for notice in drain(self._session.feed.notices):
            if notice.levelno >= logging.WARNING:
                self._warned_s = time.monotonic()
                self.notice.setText(f"⚠ {time.strftime('%H:%M:%S')}  {notice.getMessage()}")
            elif time.monotonic() - self._warned_s > _WARNING_STAYS_S:
                self.notice.setText(notice.getMessage())

    def _tick(self) -> None:
        try:
            self.refresh()
        except Exception as error:
            if not self._failed:
                log.exception("The window failed to update (%s). The session goes on.", error)
            self._failed = True
        if self._session.ended:
            self._timer.stop()
            self.finished.emit()

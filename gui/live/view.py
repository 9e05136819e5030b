"""The view of a live session. It polls the session's feed, so the session never waits for it."""

import logging
from functools import partial

from PyQt6.QtCore import Qt, QTimer, pyqtSignal
from PyQt6.QtGui import QFont, QKeySequence, QShortcut
from PyQt6.QtWidgets import QHBoxLayout, QStackedLayout, QTabBar, QVBoxLayout, QWidget

from gui.live.alarm import AlarmBar
from gui.live.amplifiers import AmplifierChoice
from gui.live.eeg import EegPanel
from gui.live.header import Header
from gui.live.operating import Operating
from gui.live.results import Results
from gui.live.toolbar import Toolbar
from gui.widgets import Notice, Text, side_by_side
from realtime.decoding.records import place
from realtime.live.feed import drain
from realtime.live.session import LiveSession
from realtime.live.snapshot import Snapshot, State
from realtime.live.trace import Trace, TraceFollower
from realtime.store.setup import Setup

log = logging.getLogger(__name__)

_FRAME_MS = 30
_TABS = ("Overview", "Gallery wall", "Analysis", "Electrodes")
_WALL, _ELECTRODES = 1, 3
_AUDIENCE_TEXT = 1.4


class LiveView(QWidget):
    finished = pyqtSignal()
    refreshed = pyqtSignal(list, Snapshot)

    def __init__(self, session: LiveSession) -> None:
        super().__init__()
        self.session, setup = session, session.setup
        wanted = () if setup is None or setup.needs_stream else setup.model.manifest.spec.channels
        self._follower = TraceFollower(session.feed, session.rig, wanted)
        self.header, self.alarm, self.notice = Header(setup), AlarmBar(), Notice()
        self.toolbar, self.operating = Toolbar(session, self), Operating(session, self)
        self.all_electrodes, self.counts = EegPanel(), Text()
        self.counts.setWordWrap(setup is None)
        self.counts.setMinimumWidth(1)
        self.eeg = self.all_electrodes if setup is None else EegPanel(overview=True)
        self._trace: Trace | None = None
        self.results: Results | None = None
        self.amplifiers = AmplifierChoice()
        self.amplifiers.chosen.connect(session.use_amplifier)
        self.tabs, self._pages, self._top = QTabBar(), QStackedLayout(), QVBoxLayout()
        self.audience, self._failed = False, False
        self._missing: set[str] = set()

        self._controls = QWidget()
        controls = QHBoxLayout(self._controls)
        controls.setContentsMargins(0, 0, 0, 0)
        controls.addWidget(self.tabs)
        controls.addWidget(self.counts, 1)
        controls.addWidget(self.toolbar)
        column = QVBoxLayout(self)
        column.setSizeConstraint(QVBoxLayout.SizeConstraint.SetNoConstraint)
        column.setSpacing(4)
        column.addWidget(self.header)
        column.addWidget(self.alarm)
        column.addWidget(self.amplifiers)
        column.addLayout(self._top, 10 if setup else 0)
        column.addWidget(self._controls)
        column.addLayout(self._pages, 11)
        bottom = QHBoxLayout()
        bottom.addWidget(self.notice, 1)
        bottom.addWidget(self.operating)
        column.addLayout(bottom)
        if setup is None:
            self.tabs.hide()
            self._pages.addWidget(self.eeg)
        else:
            self._add_tabs()
            self._use(setup)
            self._pages.addWidget(self.all_electrodes)
        self.toolbar.failed.connect(self.notice.warn)
        self.operating.failed.connect(self.notice.warn)
        self.toolbar.audience.clicked.connect(lambda: self.set_audience(not self.audience))

        # The timer also gives Python its turn to handle signals while Qt's loop runs.
        self._timer = QTimer(self)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self._timer.start(_FRAME_MS)

    def set_audience(self, audience: bool) -> None:
        """Full screen, with only the pictures and the wall."""
        self.audience, font, window = audience, QFont(), self.window()
        assert window is not None
        if audience:
            font.setPointSizeF(_AUDIENCE_TEXT * font.pointSizeF())
        self.setFont(font)
        self.tabs.setCurrentIndex(_WALL if audience else 0)
        for part in (self._controls, self.operating):
            part.setVisible(not audience)
        (window.showFullScreen if audience else window.showNormal)()

    def refresh(self) -> None:
        records, snapshot = list(drain(self.session.feed.records)), self.session.snapshot()
        self.refreshed.emit(records, snapshot)
        self.header.show_snapshot(snapshot)
        self.alarm.show_snapshot(snapshot, audience=self.audience)
        self.operating.show_snapshot(snapshot)
        self.counts.setText("" if snapshot.trial_counts is None else snapshot.trial_counts.in_words())
        self.amplifiers.offer(snapshot.other_amplifiers)
        self.toolbar.show_snapshot(snapshot)
        setup, since = self.session.stage
        if self.results is not None and setup is not None:
            results = self.results if setup is self.results.setup else self._use(setup)
            results.refresh([r for r in records if place(r) > since], snapshot)
        if (trace := self._follower.update()) is not None:
            self._trace = trace
            for panel in (self.eeg, self.all_electrodes):
                panel.flag([name for alarm in snapshot.alarms for name in alarm.electrodes], snapshot.marked)
            self._show_trace()
        self._announce_returns(snapshot)
        self.notice.take(self.session.feed)

    def _announce_returns(self, snapshot: Snapshot) -> None:
        """Or the warning that a stream has gone would stand."""
        gone, self._missing = self._missing, snapshot.faults.keys() & {"eeg", "markers"}
        if gone and not self._missing and snapshot.state is not State.FINISHED:
            self.notice.tell("The EEG is back." if "eeg" in gone else "The markers are there.", now=True)

    def _show_trace(self) -> None:
        for panel in {self.eeg, self.all_electrodes}:
            if self._trace is not None and panel.isVisible():
                panel.show_trace(self._trace)

    def _show_page(self, index: int) -> None:
        """The electrodes get the pictures' room as well."""
        self._pages.setCurrentIndex(index)
        if self.results is not None:
            self.results.retrieval.setVisible(index != _ELECTRODES)
        self._show_trace()

    def _add_tabs(self) -> None:
        self.tabs.setDrawBase(False)
        self.tabs.setUsesScrollButtons(False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.currentChanged.connect(self._show_page)
        for index, name in enumerate(_TABS):
            self.tabs.addTab(name)
            QShortcut(QKeySequence(f"Ctrl+{index + 1}"), self).activated.connect(
                partial(self.tabs.setCurrentIndex, index)
            )
        QShortcut(QKeySequence("Esc"), self).activated.connect(self._escape)

    def _use(self, setup: Setup) -> Results:
        """New panels, for a new gallery."""
        stale = [self._pages.widget(index) for index in range(self._pages.count())][:_ELECTRODES]
        stale += [self.results.retrieval] if self.results else []
        results = self.results = Results(setup)
        self._top.addWidget(results.retrieval)
        pages = (
            side_by_side(self.eeg, results.history, results.accuracy),
            results.wall,
            side_by_side(*results.analysis),
        )
        for widget in filter(None, stale):
            widget.setParent(None)
            widget.deleteLater()
        for index, page in enumerate(pages):
            self._pages.insertWidget(index, page)
        self._show_page(self.tabs.currentIndex())
        return results

    def _escape(self) -> None:
        if self.audience:
            self.set_audience(False)
        elif self.results is not None:
            self.results.history.table.clearSelection()

    def _tick(self) -> None:
        ended = self.session.ended
        try:
            self.refresh()
        except Exception as error:
            if not self._failed:
                log.exception("The window failed to update (%s). The session goes on.", error)
            self._failed = True
        if ended:
            self._timer.stop()
            self.finished.emit()

"""Step 2: the signal check."""

import numpy as np
from PyQt6.QtCore import QTimer, pyqtSignal
from PyQt6.QtWidgets import QGridLayout, QPushButton, QWidget

from gui.asking import Question, ask
from gui.live.eeg import EegPanel
from gui.plot import Plot
from gui.widgets import Panel, Text
from gui.workstation.fields import lay_out_page, paragraph, stacked
from gui.workstation.head_map import LEGEND, HeadMap
from gui.workstation.marker_panel import MarkerPanel
from realtime.diagnostics.monitor import SignalMonitor
from realtime.diagnostics.quality import Condition, Quality
from realtime.errors import listing
from realtime.guided.choices import Source
from realtime.guided.plan import Plan
from realtime.guided.readiness import NO_SIGNAL, marked_bad, objections
from realtime.guided.size import Size
from realtime.live.feed import Feed
from realtime.live.trace import TraceFollower

_TOP_HZ = 100
_FRAME_MS = 50


class CheckPage(QWidget):
    """It looks at the streams from `begin` until `stop`. `accepted` says that the session is to start."""

    accepted = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.head, self.findings, plot = HeadMap(), paragraph(), Plot("Hz", "dB re 1 µV²/Hz")
        self.eeg, self.markers, self.extent = EegPanel(), MarkerPanel(), Text(faint=True)
        legend = Text(LEGEND, faint=True, elide=True)
        self._verdict, spectrum = Panel("", stacked(self.findings, legend, self.head)), Panel("Spectrum", plot)
        spectrum.remark.setText("Of the last three seconds.")
        self._all, self._faulty = plot.curve("line"), plot.curve("wrong", "faulty")
        self.median = plot.curve("right", "median", width=2)
        self.back, self.go = QPushButton("←  Back"), QPushButton("Start the session  →")
        grid = self._grid = QGridLayout(body := QWidget())
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(self._verdict, 0, 0, 2, 1)
        grid.addWidget(self.eeg, 0, 1, 1, 2)
        grid.addWidget(spectrum, 1, 1)
        grid.addWidget(self.markers, 1, 2)
        for column, stretch in enumerate((6, 4, 5)):
            grid.setColumnStretch(column, stretch)
        for row, stretch in enumerate((5, 3)):
            grid.setRowStretch(row, stretch)
        lay_out_page(self, "2. Check the signal", [body], [self.back], [self.extent, self.go])
        self._monitor: SignalMonitor | None = None
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._refresh)
        self.go.clicked.connect(self._start)

    def begin(self, plan: Plan) -> None:
        self._plan, setup, feed = plan, plan.setup, Feed()
        spec = None if setup is None or setup.needs_stream else setup.model.manifest.spec
        self._follower = TraceFollower(feed, plan.rig, ())
        accepted = None if plan.table is None else plan.table.stimuli
        self._monitor = SignalMonitor(plan.rig, spec, accepted, feed.add_signal)
        self.markers.begin(plan, self._monitor.markers)
        self.extent.setText("" if plan.table is None else Size.of(plan.table, plan.choices).in_words())
        self.head.show_quality(None)
        for curve in (self._all, self._faulty, self.median):
            curve.setData([], [])
        stale, self.eeg = self.eeg, EegPanel()
        self._grid.replaceWidget(stale, self.eeg)
        stale.hide()
        stale.deleteLater()
        self._timer.start(_FRAME_MS)
        self._refresh()

    def stop(self) -> None:
        self._timer.stop()
        self.markers.stop()
        if self._monitor is not None:
            self._monitor.close()
        self._monitor = None

    def _start(self) -> None:
        assert self._monitor is not None
        if found := objections(self.head.quality, self._monitor.markers.arrivals, self._plan):
            question = Question("Start all the same?", "\n".join(found), "&Start anyway", "Go on checking")
            ask(self, question, self.accepted.emit)
        else:
            self.accepted.emit()

    def _refresh(self) -> None:
        assert self._monitor is not None
        monitor, plan = self._monitor, self._plan
        stream, quality, problem = monitor.stream, monitor.quality, monitor.problem
        if quality is None and plan.choices.source is Source.RECORDING:
            quality = self.head.quality  # it has run out, and starts over for the session
        starting = bool(plan.source) and not monitor.has_heard
        self.go.setEnabled(problem is None and not starting)
        simulated = "SIMULATED EEG: " if stream and stream.simulated else ""
        self._verdict.remark.setText(f"{simulated}{stream.name}, {stream.sfreq:g} Hz" if stream else "")
        if quality is None:
            self._verdict.title.setText("The stream cannot be used" if problem else "Waiting for EEG")
            self.findings.setText(problem or ("It takes a few seconds to start." if starting else NO_SIGNAL))
        elif quality is not self.head.quality:
            self._show(quality)
        if quality is not self.head.quality:
            self.head.show_quality(quality)
        if (trace := self._follower.update()) is not None:
            self.eeg.show_trace(trace)
        self.markers.refresh()

    def _show(self, quality: Quality) -> None:
        good = np.array([condition is Condition.GOOD for condition in quality.conditions])
        self._verdict.title.setText(quality.in_words())
        bad = marked_bad(quality, self._plan)
        self.eeg.flag(set(quality.names) - set(quality.having(Condition.GOOD)), bad)
        marked = [f"Marked bad, and not used: {listing(bad)}."] * bool(bad)
        self.findings.setText("\n".join([*(quality.faults(but=bad) or ["The signal is ready."]), *marked]))
        shown = (quality.hz >= 1) & (quality.hz <= _TOP_HZ)
        hz, decibels = quality.hz[shown], 10 * np.log10(np.maximum(quality.power[:, shown], 1e-3))
        for curve, rows in ((self._all, decibels[good]), (self._faulty, decibels[~good])):
            curve.setData(np.tile(hz, len(rows)), rows.ravel(), connect=np.tile(hz < hz[-1], len(rows)))
        self.median.setData(hz, np.median(decibels, axis=0))

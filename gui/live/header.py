"""The session's state at a glance."""

from PyQt6.QtWidgets import QHBoxLayout, QProgressBar, QWidget

from gui.theme import ALERT, DARK
from gui.widgets import Text
from realtime.epochs.outcomes import Status
from realtime.errors import listing
from realtime.live.snapshot import Snapshot, State
from realtime.store.setup import Setup

_BADGE = f"background: {ALERT}; color: {DARK.window}; padding: 2px 8px; border-radius: 3px"


class Header(QWidget):
    def __init__(self, setup: Setup | None) -> None:
        super().__init__()
        self._setup = setup
        self.state = Text(scale=1.5, bold=True)
        self.simulated, self.disk = badge("SIMULATED EEG"), badge("CANNOT WRITE TO DISK")
        self.source = Text(faint=True, elide=True)
        self.progress = QProgressBar()
        self.progress.setFixedWidth(round(1.05 * self.fontMetrics().horizontalAdvance("Calibration: 2000 of 2000")))
        self.marked, self.delay, self.figures = Text(), Text(), Text()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(4, 0, 4, 0)
        layout.setSpacing(14)
        left = (self.state, self.simulated, self.disk, self.source)
        for widget in (*left, self.marked, self.progress, self.delay, self.figures):
            layout.addWidget(widget, int(widget is self.source))
        self.progress.setVisible(setup is not None)
        if setup is not None:
            self.progress.setRange(0, setup.options.calibration_trials)

    def show_snapshot(self, snapshot: Snapshot) -> None:
        refusing = snapshot.state is State.REFUSING
        self.state.setText(snapshot.state.value)
        _highlight(self.state, refusing)
        self.simulated.setVisible(snapshot.simulated)
        self.disk.setVisible(snapshot.disk_failing)
        minutes, seconds = divmod(int(snapshot.recorded_s), 60)
        self.source.setText(f"{minutes}:{seconds:02d} recorded · {snapshot.source}" if snapshot.source else "")
        self.marked.setText(f"Marked bad: {listing((name[:12] for name in snapshot.marked), most=3)}")
        self.marked.setVisible(bool(snapshot.marked))
        if self._setup is None:
            if (tally := snapshot.trial_counts) is not None:
                self.figures.setText(f"{sum(tally.usable.values())} usable, {sum(tally.refused.values())} refused")
            return
        counts = snapshot.counts
        ranked = counts.get(Status.DECODED, 0) + counts.get(Status.CALIBRATION, 0)
        calibrated = snapshot.state is not State.CALIBRATING and ranked and not snapshot.window_count
        if refusing:
            self.progress.setValue(snapshot.window_count)
            self.progress.setFormat("Answers are missing" if snapshot.calibrated else "Calibration: %v of %m")
        else:
            self.progress.setValue(self.progress.maximum() if calibrated else snapshot.window_count)
            self.progress.setFormat("Calibrated" if calibrated else "Calibration: %v of %m")
        self.delay.setText("" if snapshot.person is None else snapshot.person.delay_in_words().capitalize())
        _highlight(self.delay, snapshot.person is not None and snapshot.person.delay_uncertain)
        latency = "" if snapshot.latency_ms is None else f"latency {snapshot.latency_ms:.1f} ms on "
        refused = sum(counts.values()) - ranked
        used = "learnt from" if self._setup.options.learn else "ranked"
        self.figures.setText(f"{ranked} {used}, {refused} refused · {latency}{self._setup.encoder.device.upper()}")


def _highlight(text: Text, alert: bool) -> None:
    if (style := _BADGE if alert else "") != text.styleSheet():
        text.setStyleSheet(style)


def badge(text: str) -> Text:
    label = Text(text, bold=True)
    label.setStyleSheet(_BADGE)
    label.hide()
    return label

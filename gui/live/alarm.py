"""The standing alarm: what is wrong now, and what to do about it."""

from PyQt6.QtWidgets import QVBoxLayout, QWidget

from gui.theme import ALERT, DARK
from gui.widgets import Text
from realtime.live.snapshot import Snapshot, State

# The header has a badge for the disk, and the other faults need nothing from the operator.
_PARTS = ("eeg", "decoder", "trials", "electrodes", "markers")


class AlarmBar(QWidget):
    """It is there only while something is wrong. Before an audience it is one quiet line, with no remedies."""

    def __init__(self) -> None:
        super().__init__()
        self.loud, self.quiet = Text(bold=True, scale=1.1), Text(faint=True, elide=True)
        self.loud.setWordWrap(True)
        self.loud.setMinimumWidth(1)
        self.loud.setStyleSheet(f"background: {ALERT}; color: {DARK.window}; padding: 6px; border-radius: 3px")
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.loud)
        column.addWidget(self.quiet)
        self.hide()

    def show_snapshot(self, snapshot: Snapshot, *, audience: bool) -> None:
        faults = {part: snapshot.faults[part] for part in _PARTS if part in snapshot.faults}
        briefs = {alarm.part.value: alarm.brief for alarm in snapshot.alarms}
        ended = "At the end: " * (snapshot.state is State.FINISHED)
        lines = (f"⚠ {ended}{'The decoder: ' * (part == 'decoder')}{text}" for part, text in faults.items())
        self.loud.setText("\n".join(lines))
        self.quiet.setText("⚠ " + " · ".join(briefs.get(part, text) for part, text in faults.items()))
        self.loud.setVisible(not audience)
        self.quiet.setVisible(audience)
        self.setVisible(bool(faults))

"""Step 3: calibration and decoding, with the presenter and the EEG's source beside them."""

from functools import partial

from PyQt6.QtCore import QTimer
from PyQt6.QtGui import QKeySequence, QShortcut

from gui.asking import END_SESSION, ask_before_click
from gui.live.view import LiveView
from gui.theme import ALERT, DARK
from gui.widgets import Button, Text
from gui.workstation.child import Child
from realtime.guided.choices import Source
from realtime.guided.plan import Plan
from realtime.live.session import LiveSession
from realtime.presentation.attention import HEADING
from realtime.presentation.logbook import folder_beside
from realtime.presentation.show import RESTING, RUNNING, UNFINISHED

# The last picture's epoch is complete by then.
_AFTER_THE_PICTURES_MS = 1500
# The participant's keys come to this window while it has the focus.
_ANSWERS = {"Right": "yes", "Y": "yes", "Left": "no", "N": "no"}


class SessionPage(LiveView):
    """The session ends by itself when the pictures or the recording have run out."""

    def __init__(self, plan: Plan, source: Child | None) -> None:
        table, participant = plan.table if plan.setup is None else None, plan.choices.participant or None
        super().__init__(LiveSession(plan.setup, plan.rig, plan.new_folder(), table=table, participant=participant))
        ask_before_click(self.toolbar.end, self, END_SESSION, self.session.stop)
        self.attention = Text(elide=True)
        self._plan, self._log = plan, folder_beside(self.session.out)
        self.presenter: Child | None = None
        self._resting = self._unfinished = self._interrupted = False
        if source is not None:
            source.ended.connect(self._run_out)
        if plan.presenter:
            self._add_presenter_controls()
            self._launch([*plan.paradigm, "--out", self._log])
        self.session.start()

    def shut_down(self) -> None:
        if self.presenter is not None:
            self.presenter.stop()
        self.session.stop()
        self.session.wait()

    def _add_presenter_controls(self) -> None:
        self.start_pictures = Button("Start the pictures", "F5", self)
        self.start_pictures.setEnabled(False)
        self.start_pictures.clicked.connect(self._start)
        self.toolbar.row.insertWidget(0, self.start_pictures)
        self.toolbar.pause.setEnabled(True)
        self.toolbar.pause.show()
        if layout := self.layout():
            layout.addWidget(self.attention)
        self.attention.hide()
        self.toolbar.paused.connect(self._pause)
        self.refreshed.connect(self._enable_start)
        QShortcut(QKeySequence("Space"), self).activated.connect(self.start_pictures.click)
        for key, answer in _ANSWERS.items():
            QShortcut(QKeySequence(key), self).activated.connect(partial(self._send, answer))

    def _launch(self, arguments: list[object]) -> None:
        self._resting = self._unfinished = False
        self.presenter = Child([*self._plan.presenter, *arguments], self)
        self.presenter.said.connect(self._heard)
        self.presenter.warned.connect(self._warned)
        self.presenter.ended.connect(self._run_out)

    def _send(self, command: str) -> None:
        assert self.presenter is not None
        self.presenter.send(command)

    def _enable_start(self) -> None:
        ready = self._resting and self.session.hears_markers and not self.toolbar.pause.isChecked()
        self.start_pictures.setEnabled(ready or self._unfinished)

    def _start(self) -> None:
        if self._unfinished:
            self.start_pictures.rename("Start the pictures")
            self._launch(["--resume", self._log])
        else:
            self._resting = False
            self._send("go")

    def _pause(self, paused: bool) -> None:
        """Continuing starts only pictures that the pause has stopped."""
        if paused:
            self._interrupted = not self._resting
            self._send("pause")
        elif self._interrupted and self.session.hears_markers:
            self._send("go")

    def _warned(self, line: str) -> None:
        if not line.startswith(HEADING):
            self.notice.warn(line)
        elif self._plan.choices.source is Source.SIMULATED:
            self._show_attention(f"{line.partition('.')[0]}. A simulated participant has no keys: try ← and →.", "")
        else:
            self._show_attention(f"⚠ {line}", f"background: {ALERT}; color: {DARK.window}")

    def _show_attention(self, line: str, style: str) -> None:
        """It has a line of its own, where it stands until the next question and hides no other warning."""
        self.attention.setText(line)
        self.attention.setStyleSheet(style)
        self.attention.show()

    def _heard(self, line: str) -> None:
        if line in (RESTING, RUNNING):
            self._resting = line == RESTING
        if line.startswith(UNFINISHED):
            self._unfinished = True
            self.start_pictures.rename("Reopen the pictures")
            self.notice.warn("The pictures were closed early. Reopen them to carry on, or end the session.")
        elif line.startswith(HEADING):
            self._show_attention(line, "")
        elif line != RUNNING:
            self.notice.tell("The pictures wait for F5 or the space bar." if line == RESTING else line)

    def _run_out(self, error: str) -> None:
        if error:
            self.notice.warn(f"{error} End the session to mend that.")
        elif not self._unfinished:
            QTimer.singleShot(_AFTER_THE_PICTURES_MS, self.session.stop)

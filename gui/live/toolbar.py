"""What the experimenter can do while a session runs."""

from pathlib import Path

from PyQt6.QtCore import QSignalBlocker, pyqtSignal
from PyQt6.QtWidgets import QFileDialog, QHBoxLayout, QWidget

from gui.theme import toggle_theme
from gui.widgets import Button
from realtime.decoding.inputs import Continue, Pause, Recalibrate
from realtime.errors import UserError
from realtime.live.session import LiveSession
from realtime.live.snapshot import Snapshot, State


class Toolbar(QWidget):
    paused = pyqtSignal(bool)
    failed = pyqtSignal(str)

    def __init__(self, session: LiveSession, owner: QWidget) -> None:
        """Shortcuts belong to `owner`, so that they work while the buttons are hidden."""
        super().__init__()
        self._session, self._was_paused = session, False
        self.pause = Button("Pause", "Ctrl+P", owner)
        self.recalibrate = Button("Recalibrate", "Ctrl+R", owner, brief=True)
        self.gallery = Button("Gallery…", "Ctrl+G", owner, brief=True)
        self.audience = Button("Audience", "F11", owner, brief=True)
        self.theme = Button("Theme", "Ctrl+T", owner, brief=True)
        self.end = Button("End", "Ctrl+E", owner, brief=True)
        self.row = QHBoxLayout(self)
        self.row.setContentsMargins(0, 0, 0, 0)
        self.row.setSpacing(4)
        for button in (self.pause, self.recalibrate, self.gallery, self.audience, self.theme, self.end):
            self.row.addWidget(button)
        for button in (self.pause, self.recalibrate, self.gallery, self.audience):
            button.setEnabled(session.setup is not None)
            button.setVisible(session.setup is not None)
        self.pause.setCheckable(True)
        self.pause.toggled.connect(self._pause)
        self.recalibrate.clicked.connect(lambda: session.request(Recalibrate()))
        self.gallery.clicked.connect(self._choose_gallery)
        self.theme.clicked.connect(toggle_theme)
        self.end.clicked.connect(session.stop)

    def show_snapshot(self, snapshot: Snapshot) -> None:
        """A script can pause and resume too."""
        working = snapshot.state in (State.PAUSED, State.CALIBRATING, State.DECODING, State.REFUSING)
        if working and (paused := snapshot.state is State.PAUSED) != self._was_paused:
            self._was_paused = paused
            with QSignalBlocker(self.pause):
                self.pause.setChecked(paused)
            self.pause.rename("Continue" if paused else "Pause")

    def use_gallery(self, path: Path) -> None:
        assert self._session.setup is not None
        try:
            self._session.request(self._session.setup.candidates_at(path))
        except (UserError, OSError) as error:
            self.failed.emit(f"{error} The session goes on with its gallery.")

    def _pause(self, paused: bool) -> None:
        self.pause.rename("Continue" if paused else "Pause")
        self._session.request(Pause() if paused else Continue())
        self.paused.emit(paused)

    def _choose_gallery(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "A gallery for this model")[0]:
            self.use_gallery(Path(path))

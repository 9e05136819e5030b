"""The buttons that open the signal check and take a note."""

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QDialog, QDialogButtonBox, QHBoxLayout, QLineEdit, QVBoxLayout, QWidget

from gui.live.signal_check import SignalCheck
from gui.widgets import Button, Text
from realtime.decoding.inputs import Note
from realtime.errors import UserError
from realtime.live.marks import LONGEST_NOTE
from realtime.live.session import LiveSession
from realtime.live.snapshot import Snapshot, State


class NoteDialog(QDialog):
    """A window of its own, so that the letters of a note do not count as the participant's answers."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Add a note")
        self.line = QLineEdit()
        self.line.setMaxLength(LONGEST_NOTE)
        self.line.setMinimumWidth(30 * self.fontMetrics().height())
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        column = QVBoxLayout(self)
        for widget in (Text("It is kept in the session's folder, after the latest trial."), self.line, buttons):
            column.addWidget(widget)


class Operating(QWidget):
    """Neither dialog holds up the window. Shortcuts belong to `owner`, so they work while the buttons are hidden."""

    failed = pyqtSignal(str)

    def __init__(self, session: LiveSession, owner: QWidget) -> None:
        super().__init__()
        self._session, self._owner = session, owner
        self.check_button = Button("Check the signal", "Ctrl+K", owner)
        self.note_button = Button("Note", "Ctrl+N", owner)
        self.check: SignalCheck | None = None
        self.note: NoteDialog | None = None
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.check_button)
        row.addWidget(self.note_button)
        self.check_button.clicked.connect(self._open_check)
        self.note_button.clicked.connect(self._open_note)

    def show_snapshot(self, snapshot: Snapshot) -> None:
        if self.check is not None and self.check.isVisible():
            self.check.show_snapshot(snapshot)
        if snapshot.state is State.FINISHED and self.isEnabled():
            self.setEnabled(False)
            if self.note is not None and self.note.isVisible():
                self.note.accept()
            if self.check is not None:
                self.check.close()

    def _open_check(self) -> None:
        if self.check is None or not self.check.isVisible():
            if self.check is not None:
                self.check.deleteLater()
            self.check = SignalCheck(self._session, self._owner)
            self.check.show_snapshot(self._session.snapshot())
        _bring_up(self.check)

    def _open_note(self) -> None:
        if self.note is None:
            self.note = NoteDialog(self._owner)
            self.note.accepted.connect(self._add_note)
            self.note.rejected.connect(self.note.line.clear)
        _bring_up(self.note)

    def _add_note(self) -> None:
        assert self.note is not None
        if text := self.note.line.text().strip():
            try:
                self._session.request(Note(text))
            except UserError as error:
                self.failed.emit(f"{error} Not kept: {text}")
        self.note.line.clear()


def _bring_up(dialog: QDialog) -> None:
    dialog.show()
    dialog.raise_()
    dialog.activateWindow()

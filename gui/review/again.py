"""Decodes a session once more into a new folder, in a child process."""

from pathlib import Path

from PyQt6.QtCore import QTimer, pyqtSignal
from PyQt6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QPlainTextEdit,
    QProgressBar,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from gui.widgets import Notice, side_by_side
from gui.workstation.child import Child
from gui.workstation.fields import Form, PathField
from realtime.calibration.settings import Method
from realtime.errors import UserError
from realtime.replay.again import Changes, RecordCounter, decode_arguments, folder_beside
from realtime.replay.review import Review
from realtime.store.layout import is_session

_POLL_MS = 250
_OWN = "the session's own"


class DecodeAgain(QDialog):
    """`opened` gives the new folder when the user asks to see it."""

    opened = pyqtSignal(Path)

    def __init__(self, review: Review, owner: QWidget) -> None:
        super().__init__(owner)
        self.setWindowTitle("Decode again")
        self._review, settings = review, review.saved.settings
        self.child: Child | None = None
        self._out, self._counter = Path(), RecordCounter(Path())
        self.method, self.learn = QComboBox(), QCheckBox("Learn from each trial once it is scored")
        self.method.addItems(list(Method))
        self.method.setCurrentText(settings.options.method)
        self.model = PathField(_OWN if settings.model_id else "a model file, or demo")
        self.gallery, self.table = PathField(f"{_OWN}, or another model's own"), PathField(_OWN)
        self.out, self.progress, self.log = PathField("a new folder", ("Folder",)), QProgressBar(), QPlainTextEdit()
        self.out.edit.setText(str(folder_beside(review.saved.folder)))
        self.log.setReadOnly(True)
        self.start, self.cancel, self.view = (
            QPushButton("Decode"),
            QPushButton("Cancel"),
            QPushButton("Open the result"),
        )
        rows = {"Method": self.method, "Model": self.model, "": self.learn, "Gallery": self.gallery}
        rows |= {"Stimulus table": self.table, "New folder": self.out}
        form = Form(
            "Decode again", "The same EEG, with its pauses and recalibrations. This session stays as it is.", rows
        )
        self.notice, column = Notice(), QVBoxLayout(self)
        for widget in (form, side_by_side(self.start, self.cancel, self.view), self.progress, self.log, self.notice):
            column.addWidget(widget, int(widget is self.log))
        self.resize(2 * owner.width() // 3, 3 * owner.height() // 4)
        self.start.setDefault(True)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)
        self.start.clicked.connect(self._start)
        self.cancel.clicked.connect(self.stop)
        self.view.clicked.connect(lambda: self.opened.emit(self._out))
        self.model.edit.textChanged.connect(self._offer_learning)
        self._offer_learning()
        self._enable(done=False)

    def stop(self) -> None:
        if self.child is not None:
            self.child.stop()
            self._finish(done=False)
            self.notice.tell("Cancelled." + f" {self._out} is incomplete." * self._out.exists(), now=True)

    def _offer_learning(self) -> None:
        """With its own model, a session that learnt learns again."""
        fixed = self._review.saved.settings.options.learn and not self.model.text()
        if fixed or not self.learn.isEnabled():
            self.learn.setChecked(fixed)
        self.learn.setEnabled(not fixed)

    def _start(self) -> None:
        files = (self.model.text(), self.gallery.text(), self.table.text())
        changes = Changes(Method(self.method.currentText()), self.learn.isChecked(), *files)
        try:
            self._out, arguments = decode_arguments(self._review, changes, self.out.text())
        except (UserError, OSError) as error:
            self.notice.warn(str(error))
            return
        self.child, self._counter = Child(arguments, self), RecordCounter(self._out)
        self.child.said.connect(self.log.appendPlainText)
        self.child.warned.connect(lambda text: self.log.appendPlainText(f"⚠ {text}"))
        self.child.ended.connect(self._ended)
        self.log.clear()
        self.notice.tell("", now=True)
        self._timer.start(_POLL_MS)
        self._enable(done=False)

    def _finish(self, *, done: bool) -> None:
        self.child = None
        self._timer.stop()
        self._enable(done=done)
        if is_session(self._out):
            self.out.edit.setText(str(folder_beside(self._review.saved.folder)))

    def _enable(self, *, done: bool) -> None:
        """Until the first record comes, the bar only shows that something runs."""
        self.start.setEnabled(self.child is None)
        self.cancel.setEnabled(self.child is not None)
        self.view.setEnabled(done)
        self.progress.setRange(0, int(self.child is None))
        self.progress.setValue(int(done))

    def _poll(self) -> None:
        if (count := self._counter.count()) and (total := len(self._review.trials)):
            self.progress.setRange(0, total)
            self.progress.setValue(min(count, total))

    def _ended(self, error: str) -> None:
        self._finish(done=not error)
        if error:
            self.notice.warn(error)
        else:
            self.notice.tell(f"The result is in {self._out}.", now=True)
        self.show()

"""The recordings that a model is to be trained on."""

from collections.abc import Iterable
from pathlib import Path

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QKeySequence, QShortcut
from PyQt6.QtWidgets import QFileDialog, QGridLayout, QListWidget, QListWidgetItem, QPushButton, QWidget

from realtime.store.journal import recordings_with_eeg

_PATH = Qt.ItemDataRole.UserRole


class RecordingList(QWidget):
    changed = pyqtSignal()
    failed = pyqtSignal(str)

    def __init__(self) -> None:
        super().__init__()
        self.list, self._near = QListWidget(), Path()
        self.add_session, self.add_files = QPushButton("Add a session…"), QPushButton("Add files…")
        self.remove = QPushButton("Remove from the list")
        self.list.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.list.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setFixedHeight(6 * self.fontMetrics().height())
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(self.list, 0, 0, 1, 3)
        for column, button in enumerate((self.add_session, self.add_files, self.remove)):
            grid.addWidget(button, 1, column)
        self.add_session.clicked.connect(self._choose_session)
        self.add_files.clicked.connect(self._choose_files)
        self.remove.clicked.connect(self._remove)
        self.remove.setEnabled(False)
        self.list.itemSelectionChanged.connect(lambda: self.remove.setEnabled(bool(self.list.selectedItems())))
        delete = QShortcut(QKeySequence(QKeySequence.StandardKey.Delete), self.list, self.remove.click)
        delete.setContext(Qt.ShortcutContext.WidgetShortcut)

    def paths(self) -> list[Path]:
        return [item.data(_PATH) for row in range(self.list.count()) if (item := self.list.item(row))]

    def start_with(self, session: Path) -> None:
        self._near = session.parent
        self.list.clear()
        self.add(recordings_with_eeg(session))

    def add(self, paths: Iterable[Path]) -> None:
        """Each is listed once, however its path is spelt."""
        for path in map(Path.resolve, paths):
            if path not in self.paths():
                QListWidgetItem(str(Path(path.parent.name, path.name)), self.list).setData(_PATH, path)
        self.changed.emit()

    def _remove(self) -> None:
        for item in self.list.selectedItems():
            self.list.takeItem(self.list.row(item))
        self.changed.emit()

    def _choose_files(self) -> None:
        self.add(map(Path, QFileDialog.getOpenFileNames(self, "Recordings of the same pictures", str(self._near))[0]))

    def _choose_session(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "A session with the same pictures", str(self._near)):
            if not (recordings := recordings_with_eeg(Path(folder))):
                self.failed.emit(
                    f"{folder} holds no session's recording. Choose a live session's folder, or add files."
                )
            self.add(recordings)

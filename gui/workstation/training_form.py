"""Trains a model on a session's recordings, in a child process."""

import re
from pathlib import Path

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QCheckBox, QPlainTextEdit, QProgressBar, QPushButton

from gui.widgets import side_by_side
from gui.workstation.child import Child
from gui.workstation.fields import Form, PathField, line, milliseconds, whole_number
from gui.workstation.recording_list import RecordingList
from realtime.store.layout import first_free

_EPOCH = re.compile(r"Epoch (\d+) of (\d+)")


class TrainingForm(Form):
    trained = pyqtSignal(Path)
    failed = pyqtSignal(str)
    busy = pyqtSignal(bool)

    def __init__(self) -> None:
        self.recordings, self.offset = RecordingList(), milliseconds()
        self.table, self.backbone = PathField("the stimulus table of these recordings"), line("RN50, or timm:NAME")
        self.fine_tune, self.start_from = (
            QCheckBox("Fine-tune a model, which needs less EEG"),
            PathField("a model file"),
        )
        self.epochs, self.progress, self.log = whole_number(0, 1000), QProgressBar(), QPlainTextEdit()
        self.epochs.setSpecialValueText("as many as usual")
        self.log.setReadOnly(True)
        self.train, self.cancel, self.use = (
            QPushButton("Train"),
            QPushButton("Cancel"),
            QPushButton("Decode with it  →"),
        )
        rows = {
            "Recordings": self.recordings,
            "Pictures": self.table,
            "Display offset": self.offset,
            "Image backbone": self.backbone,
            "": self.fine_tune,
        }
        rows |= {
            "Start from": self.start_from,
            "Epochs": self.epochs,
            " ": side_by_side(self.train, self.cancel, self.use),
        }
        super().__init__("Your own model", "Train one on this session, and on others with the same pictures.", rows)
        self.rows.addRow(self.progress)
        self.rows.addRow(self.log)
        self._folder = self._out = Path()
        self.child: Child | None = None
        self.recordings.changed.connect(self._enable)
        self.recordings.failed.connect(self.failed)
        self.train.clicked.connect(self._train)
        self.cancel.clicked.connect(self.stop)
        self.use.clicked.connect(lambda: self.trained.emit(self._out))
        self.fine_tune.toggled.connect(self._enable)

    def offer(self, folder: Path, table: Path | None, model: str, backbone: str) -> None:
        self._folder = folder
        self.recordings.start_with(folder)
        self.table.edit.setText(str(table or ""))
        self.start_from.edit.setText(model)
        self.backbone.setText(backbone)
        self.fine_tune.setChecked(bool(model))
        self.log.clear()
        self.stop()

    def stop(self) -> None:
        if self.child is not None:
            self.child.stop()
        self.child = None
        self.use.setEnabled(False)
        self.progress.setRange(0, 1)
        self.progress.reset()
        self._enable()

    def _enable(self) -> None:
        self.recordings.setEnabled(self.child is None)
        self.train.setEnabled(self.child is None and bool(self.recordings.paths()))
        self.cancel.setEnabled(self.child is not None)
        self.busy.emit(self.child is not None)
        self.start_from.setEnabled(self.fine_tune.isChecked())
        self.backbone.setEnabled(not self.fine_tune.isChecked())

    def _train(self) -> None:
        if not self.table.text():
            self.failed.emit("Training needs to know which picture each marker stands for. Choose the stimulus table.")
            return
        self.stop()
        self._out = first_free(self._folder / "model.bicap")
        recipe = (
            ["--init", self.start_from.text()]
            if self.fine_tune.isChecked()
            else ["--backbone", self.backbone.text() or "RN50"]
        )
        recipe += [f"--display-offset={self.offset.value()}"] if self.offset.value() else []
        recipe += ["--epochs", str(self.epochs.value())] if self.epochs.value() else []
        self.child = Child(
            ["train", *self.recordings.paths(), "--stimuli", self.table.text(), "--out", self._out, *recipe], self
        )
        self.child.said.connect(self._heard)
        self.child.warned.connect(self._heard)
        self.child.ended.connect(self._ended)
        self.progress.setRange(0, 0)
        self._enable()

    def _heard(self, text: str) -> None:
        self.log.appendPlainText(text)
        if match := _EPOCH.match(text):
            self.progress.setRange(0, int(match[2]))
            self.progress.setValue(int(match[1]))

    def _ended(self, error: str) -> None:
        self.stop()
        if error:
            self.failed.emit(error)
        else:
            self.progress.setValue(1)
            self.use.setEnabled(True)

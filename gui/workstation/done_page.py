"""Step 4: the figures and the report, and what else can be made of a session."""

from collections.abc import Callable
from pathlib import Path

from PyQt6.QtCore import QUrl, pyqtSignal
from PyQt6.QtGui import QDesktopServices
from PyQt6.QtWidgets import QPushButton, QTabWidget, QWidget

from gui.widgets import Panel, side_by_side
from gui.workstation.child import Child
from gui.workstation.fields import Form, PathField, lay_out_page, line, scrolling, stacked
from gui.workstation.figures import Figures
from gui.workstation.training_form import TrainingForm
from realtime.guided.choices import Choices
from realtime.guided.plan import model_to_fine_tune
from realtime.store.layout import LEARNT_MODEL, REPORT
from realtime.store.saved import read_summary
from realtime.store.settings import read_settings


class DonePage(QWidget):
    told = pyqtSignal(str)
    failed = pyqtSignal(str)
    measured = pyqtSignal()
    learnt = pyqtSignal(Path)

    def __init__(self) -> None:
        super().__init__()
        self.folder, self.figures = Path(), Figures()
        self.summary, self.alarm = self.figures.summary, self.figures.alarm
        self.review, self.report = QPushButton("Review the trials"), QPushButton("Open the report")
        self.files, self.use_learnt = QPushButton("Open the folder"), QPushButton("Go on with what it learnt  →")
        self._session = Panel("", stacked(self.figures, side_by_side(self.review, self.report, self.files), grows=0))
        self.visit = line("a BIDS session, if there are several")
        self.subject, self.root, self.export = (
            line("letters and digits, such as 01"),
            PathField("a data set's folder", ("Folder",)),
            QPushButton("Export"),
        )
        bids = Form(
            "BIDS",
            "Adds the recording to a BIDS data set.",
            {"Participant": self.subject, "Visit": self.visit, "Folder": self.root, "": self.export},
        )
        self.channel, self.measure = line("its label in the EEG stream"), QPushButton("Measure and remember")
        diode = Form("Display offset", "If a photodiode was on the patch.", {"Channel": self.channel, "": self.measure})
        self.training, self.again = TrainingForm(), QPushButton("←  New session")
        self.tasks = QTabWidget()
        self.tasks.setDocumentMode(True)
        self.tasks.addTab(scrolling(self.training), "Train a model")
        self.tasks.addTab(stacked(bids, diode), "BIDS and photodiode")
        body = side_by_side(self._session, self.tasks)
        lay_out_page(self, "4. The results, and what next", [body], [self.again], [self.use_learnt])
        self.report.clicked.connect(lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(str(self.folder / REPORT))))
        self.files.clicked.connect(lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(str(self.folder))))
        self.use_learnt.clicked.connect(lambda: self.learnt.emit(self.folder / LEARNT_MODEL))
        self.export.clicked.connect(self._export)
        self.measure.clicked.connect(self._measure)
        self.training.failed.connect(self.failed)
        for leaves in (self.again, self.use_learnt):
            self.training.busy.connect(leaves.setDisabled)

    def open(self, folder: Path, choices: Choices) -> None:
        settings, summary = read_settings(folder), read_summary(folder)
        self.folder, sources, participant = folder, settings.sources, settings.participant or ""
        self._session.title.setText(f"The session of {participant}" if participant else "The session")
        label = participant.removeprefix("sub-")
        self.subject.setText(label if label.isascii() and label.isalnum() else "")
        self.use_learnt.setVisible((folder / LEARNT_MODEL).is_file())
        self._session.remark.setText(str(folder))
        self.figures.show_summary(summary)
        self.root.edit.setText(self.root.text() or str(folder.parent / "bids"))
        table = Path(sources["stimuli"]) if "stimuli" in sources else None
        self.training.offer(folder, table, model_to_fine_tune(sources.get("model", "")), choices.backbone)
        self.offer_offset(choices)
        self._run(self.report, ["report", folder])

    def offer_offset(self, choices: Choices) -> None:
        """A rig's offset may have been measured only after its first recording."""
        rig = read_settings(self.folder).rig
        own = rig.display_offset_ms or (rig.eeg or "").startswith("bicap-")
        self.training.offset.setValue((rig if own else choices.rig).display_offset_ms)

    def _export(self) -> None:
        labels = {"subject": self.subject.text().strip(), "session": self.visit.text().strip()}
        flags = [f"--{name}={label}" for name, label in labels.items() if label or name == "subject"]
        self._run(self.export, ["bids", self.folder, f"--out={self.root.text()}", *flags])

    def _measure(self) -> None:
        arguments = ["photodiode", self.folder / "recording.xdf", f"--channel={self.channel.text().strip()}"]
        self._run(self.measure, arguments, self.measured.emit)

    def _run(self, button: QPushButton, arguments: list[object], succeeded: Callable[[], None] = lambda: None) -> None:
        def ended(error: str) -> None:
            button.setEnabled(True)
            if error:
                self.failed.emit(error)
            else:
                succeeded()

        button.setEnabled(False)
        child = Child(arguments, self)
        child.said.connect(self.told)
        child.ended.connect(ended)

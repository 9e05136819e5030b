"""The signal check's marker test, and the few pictures that the presenter can show for it."""

from tempfile import TemporaryDirectory

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtWidgets import QHeaderView, QPushButton, QSizePolicy, QTreeWidget, QTreeWidgetItem

from gui.theme import RIGHT, WRONG
from gui.widgets import Panel
from gui.workstation.child import Child
from gui.workstation.fields import paragraph, stacked
from realtime.diagnostics.arrivals import Arrivals, MarkerTest
from realtime.eeg.markers import is_stimulus
from realtime.guided.plan import Plan
from realtime.guided.readiness import marker_verdict
from realtime.presentation.show import RESTING

# One short sequence, after which the presenter rests.
_REHEARSAL = ("--sequence", 10, "--rest-every", 1)
_MOST_ROWS = 100


class MarkerPanel(Panel):
    failed = pyqtSignal(str)

    def __init__(self) -> None:
        self.findings, self.test, self.rows = paragraph(), QPushButton(), QTreeWidget()
        super().__init__("", stacked(self.findings, self.test, self.rows))
        self.rows.setHeaderLabels(["Marker", "Count", "Stands for"])
        self.rows.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.rows.setRootIsDecorated(False)
        self.rows.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        if header := self.rows.header():
            header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.presenter: Child | None = None
        self._shown: Arrivals | None = None
        self._waits = self._went = False
        self.test.clicked.connect(self._begin_test)

    def begin(self, plan: Plan, test: MarkerTest) -> None:
        self._plan, self._test, self._shown = plan, test, None
        test.listening = bool(plan.source or plan.presenter)
        self.test.setText("Show a few pictures" if plan.presenter else "Listen to the markers")
        self.test.setVisible(bool(plan.presenter) or not test.listening)
        self.test.setEnabled(True)

    def stop(self) -> None:
        if self.presenter is not None:
            self.presenter.stop()
            self._scratch.cleanup()
        self.presenter, self._waits = None, False
        self.test.setEnabled(True)

    def refresh(self) -> None:
        arrivals = self._test.arrivals
        if self.presenter is not None and self._waits and arrivals.subscribed:
            self._waits, self._went = False, True
            self.presenter.send("go")
        if arrivals == self._shown:
            return
        self._shown, (heading, advice) = arrivals, marker_verdict(arrivals, self._plan)
        self.title.setText(heading)
        self.findings.setText(advice)
        sources = [*filter(None, [arrivals.stream]), *(f"the channel {name}" for name in arrivals.triggers)]
        self.remark.setText(f"From {' and '.join(sources)}" if sources else "")
        rows = [(marker, count, self._other(marker)) for marker, count in arrivals.others.items()]
        rows += [(marker, count, self._stimulus(marker)) for marker, count in arrivals.stimuli.items()][-_MOST_ROWS:]
        self.rows.clear()
        self.rows.addTopLevelItems(QTreeWidgetItem([marker[:30], str(count), text]) for marker, count, text in rows)

    def _stimulus(self, marker: str) -> str:
        table = self._plan.table
        return f"{RIGHT} {'a trial' if table is None else table.stimuli[marker].id}"

    def _other(self, marker: str) -> str:
        return f"{WRONG} not in the table" if is_stimulus(marker, None) else "no stimulus"

    def _begin_test(self) -> None:
        self.test.setEnabled(False)
        self._test.listening = True
        if self._plan.presenter:
            self._scratch, self._went = TemporaryDirectory(prefix="bicap-rehearsal-"), False
            arguments = [*self._plan.presenter, *self._plan.paradigm, *_REHEARSAL, "--out", self._scratch.name]
            self.presenter = Child(arguments, self)
            self.presenter.said.connect(self._heard)
            self.presenter.ended.connect(self._ended)

    def _heard(self, line: str) -> None:
        if line == RESTING and self.presenter is not None:
            self._waits = not self._went
            if self._went:
                self.presenter.send("quit")

    def _ended(self, error: str) -> None:
        self.stop()
        if error:
            self.failed.emit(error)

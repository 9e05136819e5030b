"""The guided session's window: which page follows which, and the processes that they share."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtGui import QCloseEvent, QGuiApplication
from PyQt6.QtWidgets import QFileDialog, QStackedWidget, QVBoxLayout, QWidget

from gui.asking import END_SESSION, CloseGuard, Question, withdraw_questions
from gui.theme import DARK, LIGHT, apply_theme, theme, toggle_theme
from gui.widgets import Notice
from gui.workstation.check_page import CheckPage
from gui.workstation.child import Child
from gui.workstation.done_page import DonePage
from gui.workstation.session_page import SessionPage
from gui.workstation.setup_page import SetupPage
from realtime.diagnostics.monitor import StreamLister
from realtime.errors import UserError
from realtime.guided.choices import Choices, Source, load_choices, save_choices, sessions_folder
from realtime.guided.pictures import stimulus_table
from realtime.guided.plan import Plan, make_plan
from realtime.live.feed import Feed
from realtime.messages import heard_by
from realtime.store.layout import first_free
from realtime.store.settings import read_settings

log = logging.getLogger(__name__)

_POLL_MS = 200
# By the command that would be stopped.
_AT_STAKE = {
    "train": "The training stops, and its model will not be finished.",
    "review": "The review's window closes too, and any decoding in it stops.",
    "bids": "The BIDS export stops, and adds nothing to the data set.",
    "report": "The session's report will not be finished.",
    "gallery": "The gallery will not be finished.",
}


class Workstation(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setup, self.check, self.done, self.notice = SetupPage(), CheckPage(), DonePage(), Notice()
        self.running: SessionPage | None = None
        self.pages = QStackedWidget()
        for page in (self.setup, self.check, self.done):
            self.pages.addWidget(page)
        column = QVBoxLayout(self)
        column.setSizeConstraint(QVBoxLayout.SizeConstraint.SetNoConstraint)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.pages, 1)
        column.addWidget(self.notice)
        self.notice.setIndent(10)
        self._choices, self._messages = Choices(), Feed()
        with heard_by(self._messages.notices.append):
            self._lister = StreamLister()
        self._plan: Plan | None = None
        self._guard = CloseGuard(self, self._at_stake)
        self._source: Child | None = None
        self._connect()
        self.setup.fill(self._choices)
        self._guarded(self._recall)
        apply_theme(LIGHT if self._choices.theme == "light" else DARK)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)
        self._timer.start(_POLL_MS)

    def open_session(self, folder: Path) -> None:
        self.done.open(folder, self._choices)
        self._turn_to(self.done)

    def close_soon(self) -> None:
        """It asks nothing. A signal handler may call it."""
        QTimer.singleShot(0, self._guard.close_unasked)

    def closeEvent(self, event: QCloseEvent | None) -> None:
        self._timer.stop()
        if self.running is not None:
            self.running.shut_down()
        self.check.stop()
        self._lister.close()
        for child in self.findChildren(Child):
            child.stop()

    def _at_stake(self) -> Question | None:
        if self.running is not None and not self.running.session.ended:
            return END_SESSION
        running = {child.command for child in self.findChildren(Child) if child.running}
        losses = "\n".join(loss for command, loss in _AT_STAKE.items() if command in running)
        return Question("Close the window?", losses, "&Stop and close") if losses else None

    def _connect(self) -> None:
        for signal, step in (
            (self.setup.go.clicked, self._begin_check),
            (self.setup.demo.clicked, lambda: Child(["demo"], self).ended.connect(self._show_error)),
            (self.setup.earlier.clicked, lambda: self._choose_session(self.open_session)),
            (self.setup.review.clicked, lambda: self._choose_session(self._review)),
            (self.done.review.clicked, lambda: self._review(self.done.folder)),
            (self.setup.make_gallery.clicked, self._make_gallery),
            (self.setup.theme.clicked, self._change_theme),
            (self.check.back.clicked, self._back),
            (self.check.accepted, self._begin_session),
            (self.done.again.clicked, self._back),
            (self.done.measured, self._take_offset),
        ):
            signal.connect(lambda *_, step=step: self._guarded(step))
        self.done.told.connect(partial(self.notice.tell, now=True))
        self.check.markers.failed.connect(self.notice.warn)
        self.done.failed.connect(self.notice.warn)
        self.done.training.trained.connect(self._use_model)
        self.done.learnt.connect(self._use_model)

    def _guarded(self, step: Callable[[], object]) -> None:
        """Whatever goes wrong is said in the window."""
        try:
            with heard_by(self._messages.notices.append):
                step()
        except (UserError, OSError) as error:
            self.notice.warn(str(error))
        except Exception as error:
            log.exception("A step failed.")
            self.notice.warn(f"Unexpected {type(error).__name__}: {error}")

    def _poll(self) -> None:
        self.setup.offer(self._lister.streams)
        if self.running is None:
            self.notice.take(self._messages)

    def _turn_to(self, page: QWidget) -> None:
        self.notice.tell("", now=True)
        self.notice.setVisible(page is not self.running)
        self.pages.setCurrentWidget(page)

    def _recall(self) -> None:
        self._choices = load_choices().model_copy(update={"participant": self._choices.participant})
        self.setup.fill(self._choices)

    def _take_offset(self) -> None:
        self._recall()
        self.done.offer_offset(self._choices)

    def _remember(self) -> None:
        self._choices = self.setup.choices().model_copy(update={"theme": "light" if theme() is LIGHT else "dark"})
        save_choices(self._choices)

    def _change_theme(self) -> None:
        toggle_theme()
        self._remember()

    def _show_error(self, error: str) -> None:
        if error:
            self.notice.warn(error)

    def _begin_check(self) -> None:
        self._remember()
        self._plan = plan = make_plan(self._choices, windowed=len(QGuiApplication.screens()) < 2)
        self._turn_to(self.check)
        self._start_source(plan)
        if self._source is not None:
            self._source.said.connect(self.notice.tell)
        self.check.begin(plan)

    def _start_source(self, plan: Plan) -> None:
        if self._source is not None:
            self._source.stop()
        self._source = Child(plan.source, self) if plan.source else None
        if self._source is not None:
            self._source.ended.connect(self._show_error)

    def _back(self) -> None:
        self.check.stop()
        if self._source is not None:
            self._source.stop()
        self._turn_to(self.setup)

    def _begin_session(self) -> None:
        assert self._plan is not None
        self.check.stop()
        if self._choices.source is Source.RECORDING:
            self._start_source(self._plan)  # the check has used up its beginning
        self.running = SessionPage(self._plan, self._source)
        self.running.finished.connect(lambda: self._guarded(self._end_session))
        # A note that the end has overtaken is shown on the page that follows.
        self.running.operating.failed.connect(self.notice.warn, Qt.ConnectionType.QueuedConnection)
        self.pages.addWidget(self.running)
        self._turn_to(self.running)

    def _end_session(self) -> None:
        page, self.running = self.running, None
        assert page is not None
        withdraw_questions(self)
        if page.audience:
            page.set_audience(False)
        page.shut_down()
        self._messages.notices.clear()
        self._back()
        self.pages.removeWidget(page)
        page.deleteLater()
        page.session.result()
        self.open_session(page.session.out)

    def _choose_session(self, use: Callable[[Path], None]) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "A session's folder", str(sessions_folder(self._choices))):
            use(Path(folder))

    def _review(self, folder: Path) -> None:
        read_settings(folder)
        self.notice.tell(f"The review of {folder.name} opens in a window of its own.", now=True)
        Child(["review", folder], self).ended.connect(self._show_error)

    def _use_model(self, model: Path) -> None:
        self._choices = self._choices.model_copy(update={"backbone": self.done.training.backbone.text() or "RN50"})
        self.setup.fill(self._choices.model_copy(update={"model": str(model), "gallery": "", "learn": None}))
        self._turn_to(self.setup)

    def _make_gallery(self) -> None:
        self._remember()
        if not self._choices.pictures or (table := stimulus_table(self._choices)) is None:
            raise UserError("A gallery is made from pictures. Choose them first.")
        out = first_free(sessions_folder(self._choices) / "galleries" / f"{Path(self._choices.pictures).stem}.gallery")

        def ended(error: str) -> None:
            self.setup.make_gallery.setEnabled(True)
            self._show_error(error)
            if not error:
                self.setup.gallery.edit.setText(str(out))

        self.setup.make_gallery.setEnabled(False)
        self.notice.tell("Making the gallery…", now=True)
        child = Child(
            ["gallery", table.path, *(["--model", model] if (model := self._choices.model) else []), "--out", out], self
        )
        child.said.connect(self.notice.tell)
        child.ended.connect(ended)

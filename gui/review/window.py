"""A finished session in the live window's look. It reads the folder, and writes nothing."""

import logging
import threading
from collections import deque
from functools import partial
from pathlib import Path

from PyQt6.QtCore import Qt, QTimer, pyqtSignal
from PyQt6.QtGui import QCloseEvent, QKeySequence, QShortcut
from PyQt6.QtWidgets import QHBoxLayout, QStackedLayout, QTabBar, QVBoxLayout, QWidget

from gui.application import size_window
from gui.asking import CloseGuard, Question
from gui.review.again import DecodeAgain
from gui.review.analysis import AnalysisPage
from gui.review.answers import Answers
from gui.review.controls import Stepper
from gui.review.figures import Faults, FiguresPanel, NotesPanel
from gui.review.header import ReviewHeader
from gui.review.trial_eeg import TrialEegPanel
from gui.review.trial_list import TrialList
from realtime.errors import UserError
from realtime.live.feed import drain
from realtime.replay.excerpt import excerpt_of
from realtime.replay.review import Review, Selection
from realtime.replay.review_loading import Loaded, load
from realtime.scoring.summaries import Summary

log = logging.getLogger(__name__)

_POLL_MS = 100
_STOP_DECODING = Question("Stop decoding?", "The new folder will be incomplete.", "&Stop and close")


class ReviewWindow(QWidget):
    """The records show at once. `ready` comes when the recording has been opened too, or could not be."""

    ready = pyqtSignal()

    def __init__(self, folder: Path) -> None:
        review = self.review = Review(folder)
        super().__init__()
        self.loaded: Loaded | None = None
        self.results: list[ReviewWindow] = []
        self.header, self.faults, self.answers = ReviewHeader(review.saved, self), Faults(), Answers(review)
        self.trials, self.eeg = TrialList(review), TrialEegPanel(self)
        self.figures, self.notes, self.analysis = FiguresPanel(review), NotesPanel(review), AnalysisPage()
        self.stepper, self.tabs = Stepper(self.trials, self), QTabBar()
        self._lay_out()
        size_window(self)
        self.setWindowTitle(f"bicap-live: {folder.resolve().name}")
        self.again = DecodeAgain(review, self)
        self._guard = CloseGuard(self, lambda: None if self.again.child is None else _STOP_DECODING)
        self.stepper.filters[Selection.WRONG].setEnabled(review.judged)
        self.stepper.filters[Selection.REFUSED].setEnabled(bool(review.trials))
        self.trials.moved.connect(self._show_trial)
        self.notes.chosen.connect(self.stepper.go_to)
        self.eeg.unfiltered.toggled.connect(self._show_eeg)
        self.header.decode.clicked.connect(self.again.show)
        self.again.opened.connect(self._open)

        self._loading, self._news = True, deque[Loaded | Exception | None]()
        self.faults.add(review.missing)
        if review.saved.summary is not None and not review.is_recounted:
            self._show_summary(review.saved.summary)
        self.trials.select(self.stepper.selection)
        # A daemon, so that closing the window need not wait for a long recording.
        threading.Thread(target=_load, args=(review, self._news), name="bicap-review", daemon=True).start()
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)
        self._timer.start(_POLL_MS)

    def shut(self) -> None:
        """Close it and the results that were opened from it, and end any decoding unasked."""
        for result in self.results:
            result.shut()
        self._guard.close_unasked()

    def closeEvent(self, event: QCloseEvent | None) -> None:
        self.again.stop()
        self.again.hide()
        super().closeEvent(event)

    def _lay_out(self) -> None:
        pages, controls, column = QStackedLayout(), QHBoxLayout(), QVBoxLayout(self)
        named = {
            "Trials": _shared(self.eeg, self.trials),
            "Figures and notes": _shared(self.figures, self.notes),
            "Gallery wall": self.answers.walls,
            "Analysis": self.analysis,
        }
        self.tabs.setDrawBase(False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.currentChanged.connect(pages.setCurrentIndex)
        for index, (name, page) in enumerate(named.items()):
            pages.addWidget(page)
            self.tabs.addTab(name)
            shortcut = QShortcut(QKeySequence(f"Ctrl+{index + 1}"), self)
            shortcut.activated.connect(partial(self.tabs.setCurrentIndex, index))
        controls.addWidget(self.tabs)
        controls.addStretch()
        controls.addWidget(self.stepper)
        column.setSizeConstraint(QVBoxLayout.SizeConstraint.SetNoConstraint)
        column.setSpacing(4)
        column.addWidget(self.header)
        column.addWidget(self.answers.retrievals, 9)
        column.addLayout(controls)
        column.addLayout(pages, 12)
        column.addWidget(self.faults)

    def _poll(self) -> None:
        """The timer goes on, to give Python its turn to handle signals while Qt's loop runs."""
        for news in drain(self._news):
            if isinstance(news, Loaded):
                self._use(news)
                continue
            self._loading = False
            self.stepper.filters[Selection.REFUSED].setEnabled(True)
            if news is not None:
                self.faults.add([f"The recording could not be opened: {news}"])
            self._show_eeg()
            self.ready.emit()

    def _use(self, loaded: Loaded) -> None:
        if self.loaded is None:
            self._show_summary(loaded.summary)
            self.analysis.fill(self.review.saved, loaded.summary)
            self.eeg.fit_scale(loaded.typical_uv)
        self.loaded, self.review.trials = loaded, loaded.trials
        self.faults.add(loaded.missing)
        self.trials.select(self.stepper.selection)

    def _show_summary(self, summary: Summary) -> None:
        self.header.show_summary(summary, self.review.last_gallery_from)
        self.figures.show_summary(summary)
        self.faults.add([*summary.incomplete, *summary.notes])

    def _show_trial(self) -> None:
        if (trial := self.trials.trial) is not None:
            self.answers.show_trial(trial)
        else:
            self.answers.show_nothing("There is no trial to show.")
        self._show_eeg()

    def _show_eeg(self) -> None:
        if self.loaded is None or (trial := self.trials.trial) is None:
            self.eeg.show_nothing("Opening the recording…" * self._loading)
            return
        spec, as_recorded = self.review.saved.settings.spec, self.eeg.unfiltered.isChecked()
        try:
            self.eeg.show_excerpt(excerpt_of(trial, self.loaded.eeg, spec, as_recorded=as_recorded))
        except (UserError, OSError) as error:
            self.eeg.show_nothing(str(error))

    def _open(self, folder: Path) -> None:
        try:
            self.results.append(ReviewWindow(folder))
        except (UserError, OSError) as error:
            self.again.notice.warn(str(error))
        else:
            self.again.hide()
            self.results[-1].show()


def _shared(wide: QWidget, narrow: QWidget) -> QWidget:
    row = QHBoxLayout(page := QWidget())
    row.setContentsMargins(0, 0, 0, 0)
    row.addWidget(wide, 4)
    row.addWidget(narrow, 3)
    return page


def _load(review: Review, news: deque[Loaded | Exception | None]) -> None:
    """The last of its `news` is None, or what went wrong."""
    try:
        for loaded in load(review):
            news.append(loaded)
    except Exception as error:
        log.exception("The recording could not be opened: %s", error)
        news.append(error)
    else:
        news.append(None)

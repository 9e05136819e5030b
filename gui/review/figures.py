"""The whole session: its figures in words, what the operator did, and what is wrong with it."""

from collections.abc import Iterable

from PyQt6.QtCore import QSizeF, Qt, pyqtSignal
from PyQt6.QtWidgets import QListWidget, QPlainTextEdit

from gui.theme import ALERT, DARK
from gui.widgets import Panel
from realtime.replay.review import Review
from realtime.scoring.summaries import Summary
from realtime.scoring.wording import summary_lines

_MOST_LINES = 4


class FiguresPanel(Panel):
    def __init__(self, review: Review) -> None:
        self.text = QPlainTextEdit()
        super().__init__("The session's figures", self.text)
        self.text.setReadOnly(True)
        self.text.setFrameShape(QPlainTextEdit.Shape.NoFrame)
        self.text.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        source = "Counted from its records" if review.is_recounted else "As in summary.json"
        since = f". Accuracy is with the last gallery, from trial {review.last_gallery_from} on"
        self.remark.setText(f"{source}{since * (review.last_gallery_from > 1)}.")

    def show_summary(self, summary: Summary) -> None:
        self.text.setPlainText("\n".join(summary_lines(summary)))


class NotesPanel(Panel):
    """`chosen` gives the number of the trial after which the clicked line came."""

    chosen = pyqtSignal(int)

    def __init__(self, review: Review) -> None:
        self.lines = QListWidget()
        super().__init__("The operator's notes and actions", self.lines)
        self.remark.setText("Click one to go to its trial." if review.actions else "There are none.")
        self.lines.setWordWrap(True)
        self.lines.setFrameShape(QListWidget.Shape.NoFrame)
        self.lines.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for control in review.actions:
            when = f"After trial {control.after_trial}" if control.after_trial else "Before the first trial"
            self.lines.addItem(f"{when} · {control.in_words()}")
        self.lines.clicked.connect(lambda index: self.chosen.emit(review.actions[index.row()].after_trial))


class Faults(QPlainTextEdit):
    """What is missing, and the summary's warnings. They stand for as long as the window does, and many scroll."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: dict[str, None] = {}
        self.setReadOnly(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setStyleSheet(f"QPlainTextEdit {{ background: {ALERT}; color: {DARK.window}; border: none }}")
        if (document := self.document()) is not None and (layout := document.documentLayout()) is not None:
            layout.documentSizeChanged.connect(self._fit)
        self.hide()

    def add(self, lines: Iterable[str]) -> None:
        self.lines |= dict.fromkeys(lines)
        self.setPlainText("\n".join(f"⚠ {line}" for line in self.lines))
        self.setVisible(bool(self.lines))

    def _fit(self, lines: QSizeF) -> None:
        self.setFixedHeight(round(self.fontMetrics().lineSpacing() * (min(lines.height(), _MOST_LINES) + 0.8)))

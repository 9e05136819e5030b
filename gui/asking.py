"""Questions before a step that cannot be taken back. None of them holds up the window or the session."""

from collections.abc import Callable
from dataclasses import dataclass

from PyQt6.QtCore import QEvent, QObject, Qt
from PyQt6.QtWidgets import QMessageBox, QPushButton, QWidget


@dataclass(frozen=True)
class Question:
    """`yes` and `no` label its buttons. An `&` in `yes` marks its key, which must be none of the participant's."""

    text: str
    detail: str
    yes: str
    no: str = "Carry on"


END_SESSION = Question(
    "End the session?", "The recording stops. All that it has recorded so far is kept.", "&End the session"
)


def ask(owner: QWidget, question: Question, go_ahead: Callable[[], object]) -> QMessageBox:
    """Enter and Esc say no. The buttons take no focus, since the participant's arrows and space bar come here too."""
    box = QMessageBox(QMessageBox.Icon.Warning, "bicap-live", "", parent=owner)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"{question.text}\n\n{question.detail}")
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    yes, no = QPushButton(question.yes), QPushButton(question.no)
    for button, role in ((yes, QMessageBox.ButtonRole.AcceptRole), (no, QMessageBox.ButtonRole.RejectRole)):
        box.addButton(button, role)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    box.setDefaultButton(no)
    box.setEscapeButton(no)
    box.finished.connect(lambda _: go_ahead() if box.clickedButton() is yes else None)
    box.open()
    return box


def withdraw_questions(owner: QWidget) -> None:
    for box in owner.findChildren(QMessageBox):
        if box.isVisible():
            box.reject()


def ask_before_click(button: QPushButton, owner: QWidget, question: Question, go_ahead: Callable[[], object]) -> None:
    """It takes the place of whatever the button did."""
    button.clicked.disconnect()
    button.clicked.connect(lambda: ask(owner, question, go_ahead))


class CloseGuard(QObject):
    """While `at_stake` gives a question, the window closes only once that is answered with yes."""

    def __init__(self, window: QWidget, at_stake: Callable[[], Question | None]) -> None:
        super().__init__(window)
        self._window, self._at_stake = window, at_stake
        window.installEventFilter(self)

    def close_unasked(self) -> None:
        self._window.removeEventFilter(self)
        withdraw_questions(self._window)
        self._window.close()

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if event is None or event.type() != QEvent.Type.Close or (question := self._at_stake()) is None:
            return False
        event.ignore()
        withdraw_questions(self._window)
        ask(self._window, question, self.close_unasked)
        return True

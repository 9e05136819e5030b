"""The parts of the guided session's forms."""

from collections.abc import Sequence

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from gui.widgets import Panel, Text


class PathField(QWidget):
    """A path, with a button for each kind that it may name: `File` or `Folder`."""

    def __init__(self, hint: str, kinds: Sequence[str] = ("File",)) -> None:
        super().__init__()
        self.edit, self.row = line(hint), QHBoxLayout(self)
        self.row.setContentsMargins(0, 0, 0, 0)
        self.row.addWidget(self.edit)
        for kind in kinds:
            button = QPushButton(f"{kind}…")
            button.clicked.connect(lambda _, kind=kind: self._browse(kind))
            self.row.addWidget(button)

    def text(self) -> str:
        """A path that was copied from a file manager may come in quotes."""
        return self.edit.text().strip().strip('"')

    def _browse(self, kind: str) -> None:
        chosen = QFileDialog.getExistingDirectory(self) if kind == "Folder" else QFileDialog.getOpenFileName(self)[0]
        self.edit.setText(chosen or self.edit.text())


class StreamField(QComboBox):
    """A stream's name: typed, picked from those on the network, or left empty."""

    def __init__(self, hint: str) -> None:
        super().__init__()
        self.setEditable(True)
        self.setLineEdit(line(hint))
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)

    def offer(self, names: list[str]) -> None:
        if names != [self.itemText(index) for index in range(self.count())]:
            typed = self.currentText()
            self.clear()
            self.addItems(names)
            self.setEditText(typed)


class Form(Panel):
    def __init__(self, title: str, remark: str, rows: dict[str, QWidget]) -> None:
        body = QWidget()
        super().__init__(title, body)
        self.remark.setText(remark)
        self.rows = QFormLayout(body)
        self.rows.setContentsMargins(0, 6, 0, 0)
        for name, widget in rows.items():
            self.rows.addRow(Text(name.strip()), widget)


def line(hint: str) -> QLineEdit:
    edit = QLineEdit()
    edit.setPlaceholderText(hint)
    return edit


def paragraph(*, scale: float = 1.0, bold: bool = False) -> Text:
    text = Text(scale=scale, bold=bold)
    text.setWordWrap(True)
    text.setMinimumWidth(1)
    return text


def whole_number(low: int, high: int, suffix: str = "") -> QSpinBox:
    box = QSpinBox()
    box.setRange(low, high)
    box.setSuffix(suffix)
    return box


def milliseconds() -> QDoubleSpinBox:
    box = QDoubleSpinBox()
    box.setRange(-1000, 1000)
    box.setSuffix(" ms")
    return box


def lay_out_page(
    page: QWidget, title: str, body: Sequence[QWidget], left: Sequence[QWidget], right: Sequence[QWidget]
) -> None:
    """A heading, a body whose first part takes the spare room, and buttons at both ends of the last row."""
    column, buttons = QVBoxLayout(page), QHBoxLayout()
    column.addWidget(Text(title, scale=1.5, bold=True))
    for part in body:
        column.addWidget(part, int(part is body[0]))
    column.addLayout(buttons)
    for widget in (*left, *right):
        buttons.addWidget(widget)
    buttons.insertStretch(len(left))


def scrolling(body: QWidget) -> QScrollArea:
    """In a small window it scrolls, and no row is squeezed."""
    area = QScrollArea()
    area.setWidget(body)
    area.setWidgetResizable(True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return area


def stacked(*widgets: QWidget, grows: int = -1) -> QWidget:
    """The widget with the index `grows` takes the spare room."""
    column = QVBoxLayout(holder := QWidget())
    column.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        column.addWidget(widget, int(widget is widgets[grows]))
    return holder

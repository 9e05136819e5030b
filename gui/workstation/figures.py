"""A finished session's figures, in scoring's own words: single trials first, and then all the rest."""

from PyQt6.QtWidgets import QPlainTextEdit, QVBoxLayout, QWidget

from gui.theme import ALERT, DARK
from gui.workstation.fields import paragraph
from realtime.scoring import wording
from realtime.scoring.summaries import Summary


class Figures(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.alarm, self.headline, self.details = paragraph(bold=True), paragraph(scale=1.3, bold=True), paragraph()
        self.summary = QPlainTextEdit()
        self.summary.setReadOnly(True)
        self.alarm.setStyleSheet(f"background: {ALERT}; color: {DARK.window}; padding: 4px")
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 6, 0, 6)
        column.setSpacing(6)
        for widget in (self.alarm, self.headline, self.details, self.summary):
            column.addWidget(widget, int(widget is self.summary))

    def show_summary(self, summary: Summary | None) -> None:
        faults = (*summary.incomplete, *summary.notes) if summary else ()
        self.alarm.setText(f"⚠ {faults[0]}" if faults else "")
        self.alarm.setVisible(bool(faults))
        self.summary.setPlainText("\n".join(wording.summary_lines(summary)) if summary else "")
        headline, *details = _lead(summary)
        self.headline.setText(headline)
        self.details.setText("\n".join(filter(None, details)))


def _lead(summary: Summary | None) -> tuple[str, *tuple[str | None, ...]]:
    if summary is None:
        return "No figures", "It has no summary: it was killed, or is running."
    if (accuracy := summary.accuracy) is None:
        if summary.usable:
            return wording.usable_in_words(summary.usable), "It only recorded. Train a model on it to get answers."
        return "No accuracy", "That needs pictures, a model or learning, and more trials than the calibration takes."
    candidates, brackets = accuracy.candidates, " In brackets are 95% intervals." * bool(accuracy.top1_interval)
    return (
        f"Single trials: {wording.rate_in_words(accuracy, candidates)}",
        f"{wording.chance_in_words(candidates)}{brackets} With {accuracy.in_words()}.",
        wording.verdict_in_words(accuracy),
        wording.classes_in_words(accuracy, candidates),
        wording.refused_in_words(accuracy),
    )

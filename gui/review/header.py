"""Which session this is, and its single-trial accuracy."""

from pathlib import PureWindowsPath

from PyQt6.QtWidgets import QGridLayout, QWidget

from gui.live.header import badge
from gui.theme import toggle_theme
from gui.widgets import Button, Text
from realtime.scoring.summaries import Summary
from realtime.scoring.wording import classes_in_words, headline_in_words, verdict_in_words
from realtime.store.layout import MODEL_COPY
from realtime.store.session import SavedSession


class ReviewHeader(QWidget):
    def __init__(self, saved: SavedSession, owner: QWidget) -> None:
        """Shortcuts belong to `owner`."""
        super().__init__()
        self.simulated = badge("SIMULATED EEG")
        self.about, self.headline = Text(" · ".join(_facts(saved)), faint=True, elide=True), Text()
        self.headline.setWordWrap(True)
        self.decode, theme = Button("Decode again…", "Ctrl+D", owner), Button("Theme", "Ctrl+T", owner)
        theme.clicked.connect(toggle_theme)
        grid, row = (
            QGridLayout(self),
            (Text("Review", scale=1.5, bold=True), self.simulated, self.about, theme, self.decode),
        )
        grid.setContentsMargins(4, 0, 0, 0)
        grid.setVerticalSpacing(2)
        for column, widget in enumerate(row):
            grid.addWidget(widget, 0, column)
        grid.setColumnStretch(row.index(self.about), 1)
        grid.addWidget(self.headline, 1, 0, 1, len(row))
        self.headline.hide()

    def show_summary(self, summary: Summary, first_trial: int) -> None:
        """Its accuracy counts from `first_trial`, where the last gallery took over."""
        self.simulated.setVisible(summary.simulated)
        if (accuracy := summary.accuracy) is not None:
            since = f" from {first_trial} on" * (first_trial > 1)
            classes, verdict = classes_in_words(accuracy, accuracy.candidates), verdict_in_words(accuracy)
            self.headline.setText(" ".join(filter(None, [headline_in_words(accuracy, since), classes, verdict])))
            self.headline.show()


def _facts(saved: SavedSession) -> list[str]:
    settings = saved.settings
    facts = [saved.folder.resolve().name, settings.started[:16].replace("T", " ")]
    facts += [f"participant {settings.participant}"] if settings.participant else []
    if settings.model_id is None:
        return [*facts, "only recorded"]
    model = PureWindowsPath(settings.sources.get("model", MODEL_COPY)).name
    facts += [f"model {model}"] * (model != MODEL_COPY)
    return [*facts, f"method {settings.options.method}"] + ["learnt as it went"] * settings.options.learn

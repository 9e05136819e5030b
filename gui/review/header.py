"""Which session this is, and its headline figure."""

from pathlib import PureWindowsPath

from PyQt6.QtWidgets import QHBoxLayout, QWidget

from gui.theme import ALERT, DARK
from gui.widgets import Text
from realtime.store.session import SavedSession


class ReviewHeader(QWidget):
    def __init__(self, saved: SavedSession) -> None:
        super().__init__()
        self.simulated = Text("SIMULATED EEG", bold=True)
        self.simulated.setStyleSheet(f"background: {ALERT}; color: {DARK.window}; padding: 2px 8px; border-radius: 3px")
        self.simulated.hide()
        self.about = Text(" · ".join(_facts(saved)), faint=True, elide=True)
        row = QHBoxLayout(self)
        row.setContentsMargins(4, 0, 4, 0)
        row.setSpacing(14)
        for widget in (Text("Review", scale=1.5, bold=True), self.simulated, self.about):
            row.addWidget(widget, int(widget is self.about))


def _facts(saved: SavedSession) -> list[str]:
    settings = saved.settings
    facts = [saved.folder.resolve().name, settings.started[:16].replace("T", " ")]
    facts += [f"participant {settings.participant}"] if settings.participant else []
    if settings.model_id is None:
        return [*facts, "only recorded"]
    facts += [f"model {PureWindowsPath(settings.sources.get('model', '')).name}", f"method {settings.options.method}"]
    return facts + ["learnt as it went"] * settings.options.learn

"""The live window's analysis panels, as they stood at the end."""

from PyQt6.QtWidgets import QHBoxLayout, QWidget

from gui.live.analysis import EvokedPanel, HubnessPanel, RepetitionsPanel
from gui.widgets import Text
from realtime.scoring.metrics import hubness_matters
from realtime.scoring.summaries import Summary
from realtime.store.saved import read_insights
from realtime.store.session import SavedSession


class AnalysisPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(0, 0, 0, 0)

    def fill(self, saved: SavedSession, summary: Summary) -> None:
        """With the panels that this session has something for."""
        spec, insights, panels = saved.settings.spec, read_insights(saved.folder), list[QWidget]()
        if summary.accuracy is not None:
            panels.append(repetitions := RepetitionsPanel(summary.accuracy.candidates))
            repetitions.show_accuracy(summary.accuracy)
        if spec is not None and insights is not None and insights.trials:
            panels.append(evoked := EvokedPanel(spec))
            evoked.show_insights(insights)
            if hubness_matters(len(insights.after)):
                panels.append(hubness := HubnessPanel())
                hubness.show_insights(insights)
        for panel in panels or [Text("It needs ranked trials.", faint=True)]:
            self._row.addWidget(panel, 1)

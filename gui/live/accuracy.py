"""Running single-trial accuracy against chance."""

import numpy as np
from PyQt6.QtWidgets import QVBoxLayout, QWidget

from gui.plot import Plot
from gui.widgets import Panel, Text
from realtime.decoding.records import TOP
from realtime.live.snapshot import Snapshot
from realtime.scoring.summaries import Accuracy
from realtime.scoring.wording import chance_in_words, classes_in_words, percent, refused_in_words

_MOST_POINTS = 400


class AccuracyPanel(Panel):
    """If the session is `learning`, each point is of the latest trials only, so the line is its learning curve."""

    def __init__(self, candidates: int, *, learning: bool = False) -> None:
        plot = Plot("ranked trials; each point is of the last 100" if learning else "ranked trials")
        self.details, column = Text(), QVBoxLayout(body := QWidget())
        self.details.setWordWrap(True)
        self.details.setMinimumWidth(1)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.details)
        column.addWidget(plot, 1)
        super().__init__("Learning curve" if learning else "Single-trial accuracy", body)
        self.remark.setText(
            "It starts with the first answers." if learning else "It needs a stimulus table, and ranked trials."
        )
        self._candidates, self._learning = candidates, learning
        self._points: list[tuple[int, float, float]] = []
        plot.percent_axis()
        self.top1 = plot.curve("right", "top-1", width=2)
        self._top5 = plot.curve("text", "top-5") if candidates > TOP else None
        self._chance = plot.curve("wrong", "chance", width=2, dashed=True)

    def show_snapshot(self, snapshot: Snapshot) -> None:
        if (accuracy := snapshot.accuracy) is None:
            return
        self._describe(accuracy)
        count = accuracy.answers
        if self._points and self._points[-1][0] == count:
            return
        self._points.append((count, *(snapshot.recent.shares if self._learning else (accuracy.top1, accuracy.top5))))
        if len(self._points) > _MOST_POINTS:
            marks = np.linspace(0, count, _MOST_POINTS // 2)
            kept = np.unique(np.searchsorted([point[0] for point in self._points], marks))
            self._points = [self._points[index] for index in kept]
        answers, top1, top5 = np.array(self._points).T
        self.top1.setData(answers, 100 * top1)
        self._chance.setData([0, count], [100 / self._candidates] * 2)
        if self._top5 is not None:
            self._top5.setData(answers, 100 * top5)

    def _describe(self, accuracy: Accuracy) -> None:
        self.title.setText(f"Single trials: {percent(accuracy.top1, accuracy.top1_interval)} of {accuracy.answers}")
        self.remark.setText(accuracy.in_words())
        details = (
            self._top5 is not None and f"Top-5 {percent(accuracy.top5, accuracy.top5_interval)}.",
            chance_in_words(self._candidates),
            classes_in_words(accuracy, self._candidates),
            accuracy.refused and refused_in_words(accuracy),
        )
        self.details.setText(" ".join(detail for detail in details if isinstance(detail, str)))

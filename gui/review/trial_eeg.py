"""One trial's EEG, on a scale that stays the same from trial to trial."""

import numpy as np
import pyqtgraph as pg
from PyQt6.QtGui import QPalette
from PyQt6.QtWidgets import QHBoxLayout, QScrollArea, QVBoxLayout, QWidget

from gui.live.eeg import MarkerLines
from gui.plot import Plot
from gui.review.switch import Switch
from gui.widgets import Button, Panel
from realtime.replay.excerpt import Excerpt

_SPACINGS_UV = (2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)
_ROW_TO_TYPICAL = 6
# Far outside the plot. A trace that was clipped within it would look like a railing electrode.
_FARTHEST_ROWS = 1000
_SHADE = (128, 128, 128, 45)


class TrialEegPanel(Panel):
    """With too many electrodes for its height, it scrolls."""

    def __init__(self, owner: QWidget) -> None:
        """Shortcuts belong to `owner`."""
        self._plot, self._area = Plot("ms after the onset"), QScrollArea()
        self._area.setWidget(self._plot)
        self._area.setWidgetResizable(True)
        self._area.setBackgroundRole(QPalette.ColorRole.AlternateBase)
        self._area.setFrameShape(QScrollArea.Shape.NoFrame)
        row, buttons = QHBoxLayout(body := QWidget()), QVBoxLayout()
        super().__init__("EEG and markers", body)
        self.larger, self.smaller = Button("Larger", "+", owner), Button("Smaller", "-", owner)
        self.unfiltered = Switch("Unfiltered", "U", owner)
        self.larger.clicked.connect(lambda: self._magnify(1))
        self.smaller.clicked.connect(lambda: self._magnify(-1))
        for button in (self.larger, self.smaller, self.unfiltered):
            buttons.addWidget(button)
        buttons.addStretch()
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self._area, 1)
        row.addLayout(buttons)
        self.excerpt: Excerpt | None = None
        self.spacing_uv = _SPACINGS_UV[0]
        self.sound, self.blamed = self._plot.curve("text"), self._plot.curve("wrong", width=2)
        self._lines = MarkerLines()
        self._epoch = pg.LinearRegionItem(movable=False, brush=_SHADE, pen=pg.mkPen(None))
        for item in (self._epoch, self._lines):
            self._plot.addItem(item, ignoreBounds=True)
            item.setZValue(-1)
        self._plot.getAxis("bottom").setScale(1000)
        self._plot.getAxis("left").setStyle(tickLength=0, hideOverlappingLabels=False, textFillLimits=[(0, 2.0)])

    def fit_scale(self, typical_uv: float) -> None:
        self.spacing_uv = next((s for s in _SPACINGS_UV if s >= _ROW_TO_TYPICAL * typical_uv), _SPACINGS_UV[-1])

    def _magnify(self, steps: int) -> None:
        self.spacing_uv = _SPACINGS_UV[np.clip(_SPACINGS_UV.index(self.spacing_uv) - steps, 0, len(_SPACINGS_UV) - 1)]
        if self.excerpt is not None:
            self.show_excerpt(self.excerpt)

    def show_nothing(self, why: str) -> None:
        self.excerpt = None
        self._plot.hide()
        self.title.setText("EEG and markers")
        self.remark.setText(why)

    def show_excerpt(self, excerpt: Excerpt) -> None:
        self.excerpt, rows, line_px = excerpt, -np.arange(len(excerpt.names)), self.fontMetrics().height()
        labels = [f"{'⚠ ' * bool(blamed)}{name}" for name, blamed in zip(excerpt.names, excerpt.blamed, strict=True)]
        self._plot.show()
        self._plot.setMinimumHeight(round(0.8 * line_px * len(rows)) + 3 * line_px)
        self._plot.getAxis("left").setWidth(
            max(self.fontMetrics().horizontalAdvance(f"⚠  {n}") for n in excerpt.names) + 6
        )
        self._plot.getAxis("left").setTicks([list(zip(rows.tolist(), labels, strict=True))])
        self._plot.setRange(xRange=excerpt.span_s, yRange=(-len(rows), 1.2 + 0.06 * len(rows)), padding=0)
        heights = np.clip(excerpt.values_uv / self.spacing_uv, -_FARTHEST_ROWS, _FARTHEST_ROWS) + rows[:, None]
        for curve, chosen in ((self.sound, ~excerpt.blamed), (self.blamed, excerpt.blamed)):
            apart = np.pad(heights[chosen], ((0, 0), (0, 1)), constant_values=np.nan)
            curve.setData(np.tile(np.append(excerpt.times_s, 0), len(apart)), apart.ravel(), connect="finite")
        self._epoch.setVisible(excerpt.epoch_s is not None)
        self._epoch.setRegion(excerpt.epoch_s or (0, 0))
        self._lines.markers = excerpt.markers
        self._lines.update()
        band = "Unfiltered" if excerpt.band_hz is None else "{:g}–{:g} Hz".format(*excerpt.band_hz)
        shade = ". The decoder's epoch is shaded." * (excerpt.epoch_s is not None)
        self.title.setText(f"EEG and markers{_largest(excerpt)}")
        self.remark.setText(f"{band}, {self.spacing_uv} µV between rows{shade}")
        if excerpt.blamed.any():
            self._area.ensureVisible(0, round(self._plot.height() * (excerpt.blamed.argmax() + 1.5) / (len(rows) + 3)))


def _largest(excerpt: Excerpt) -> str:
    """Within the epoch."""
    first_s, last_s = excerpt.epoch_s or excerpt.span_s
    sizes_uv = np.nan_to_num(np.abs(excerpt.values_uv[:, (first_s <= excerpt.times_s) & (excerpt.times_s <= last_s)]))
    if not sizes_uv.any():
        return ""
    return f": largest at {excerpt.names[sizes_uv.max(axis=1).argmax()]}, {sizes_uv.max():.0f} µV"

"""Scrolling EEG with its markers."""

import time
from collections.abc import Collection
from functools import partial

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QKeySequence, QPainter, QResizeEvent, QShortcut
from PyQt6.QtWidgets import QComboBox, QHBoxLayout, QScrollBar, QWidget

from gui.live.trace_grid import Grid, overview_rows
from gui.plot import Plot
from gui.theme import theme
from gui.widgets import Panel
from realtime.eeg.stream import Marker
from realtime.live.trace import BAND_HZ, ROW_SPACINGS_UV, Trace

_TITLE = "EEG and markers"
_RESCALE_S = 3.0
_LONGEST_MARKER = 12
_NAME_POINTS = 0.85
# By an electrode's standing: its colour, what follows its name, and how many rows its trace may reach into.
_SOUND, _ALARMED, _MARKED = ("text", "", 2.0), ("wrong", " ⚠", 1.0), ("faint", " ✗", 0.4)


class MarkerLines(pg.GraphicsObject):
    """A line for each marker, with its text wherever there is room."""

    def __init__(self) -> None:
        super().__init__()
        self.markers: list[Marker] = []

    def boundingRect(self) -> QRectF:
        return self.viewRect() or QRectF()

    def paint(self, painter: QPainter, *_: object) -> None:
        to_screen, metrics = painter.transform(), painter.fontMetrics()
        area = to_screen.mapRect(self.boundingRect())
        painter.resetTransform()
        free_px = area.left()
        for marker in self.markers:
            x = to_screen.map(QPointF(marker.time_s, 0)).x()
            painter.setPen(QColor(theme().line))
            painter.drawLine(QPointF(x, area.top() + metrics.height()), QPointF(x, area.bottom()))
            if x >= free_px:
                text = marker.text[:_LONGEST_MARKER]
                painter.setPen(QColor(theme().wrong))
                painter.drawText(QPointF(x, area.top() + metrics.ascent()), text)
                free_px = x + metrics.horizontalAdvance(text) + 6


class _Names(pg.GraphicsObject):
    """Each electrode's name, to the left of its trace."""

    def __init__(self) -> None:
        super().__init__()
        self.names: list[tuple[QPointF, str, str]] = []

    def boundingRect(self) -> QRectF:
        return self.viewRect() or QRectF()

    def paint(self, painter: QPainter, *_: object) -> None:
        to_screen, font = painter.transform(), painter.font()
        painter.resetTransform()
        font.setPointSizeF(_NAME_POINTS * font.pointSizeF())
        painter.setFont(font)
        metrics = painter.fontMetrics()
        for place, name, colour in self.names:
            painter.setPen(QColor(getattr(theme(), colour)))
            painter.drawText(
                to_screen.map(place) - QPointF(metrics.horizontalAdvance(name) + 4, -metrics.capHeight() / 2), name
            )


class EegPanel(Panel):
    """Every electrode, in as many columns as there is room for, with a scroll bar for the rest.

    An `overview` has one column, with an even selection of the electrodes in use and any that has an alarm.
    `shown` names the electrodes that are on the screen.
    """

    def __init__(self, *, overview: bool = False) -> None:
        self._plot, self.scroll_bar, self.scale = Plot(), QScrollBar(), QComboBox()
        row = QHBoxLayout(body := QWidget())
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(0)
        row.addWidget(self._plot, 1)
        row.addWidget(self.scroll_bar)
        self.scroll_bar.hide()
        super().__init__(_TITLE, body, corner=self.scale)
        self._plot.hideAxis("left")
        self._plot.getAxis("bottom").setTicks([[]])
        self.lines, self._names = MarkerLines(), _Names()
        self._curves = {standing: self._plot.curve(standing[0]) for standing in (_MARKED, _ALARMED, _SOUND)}
        self.curve = self._curves[_SOUND]
        for item in (self.lines, self._names):
            self._plot.addItem(item, ignoreBounds=True)
        self.lines.setZValue(-1)
        self._add_scales()
        self._overview, self._flags = overview, dict[str, tuple[str, str, float]]()
        self._trace: Trace | None = None
        self._laid_out: object = None
        self._grid, self._rows = Grid(1, 1, 0.0, 1), list[int]()
        self.shown: list[str] = []
        self.spacing_uv, self._scaled_s = 1, 0.0
        self.scroll_bar.valueChanged.connect(self._redraw)

    def flag(self, alarmed: Collection[str], marked: Collection[str]) -> None:
        """From the next trace on, the electrodes that have an alarm and those that are marked bad stand out."""
        self._flags = dict.fromkeys(alarmed, _ALARMED) | dict.fromkeys(marked, _MARKED)

    def show_trace(self, trace: Trace) -> None:
        self._trace = trace
        if (layout := (trace, self._plot.size(), self.scroll_bar.value(), self._flags)) != self._laid_out:
            self._laid_out, self._scaled_s = layout, 0.0
            self._lay_out(trace)
        if time.monotonic() - self._scaled_s > _RESCALE_S or trace.is_filling:
            self._rescale(trace)
        grid, rows = self._grid, np.array(self._rows)
        times_s, values_uv = trace.times_s[:: grid.thinning], trace.values_uv[rows, :: grid.thinning]
        ends_s, levels = grid.places(len(rows))
        for standing, curve in self._curves.items():
            own = [self._flags.get(name, _SOUND) is standing for name in self.shown]
            if any(own) or curve.xData is not None:
                heights = np.clip(values_uv[own] / self.spacing_uv, -standing[2], standing[2]) + levels[own, None]
                _draw(curve, times_s + ends_s[own, None], heights)
        markers = trace.markers()
        self.lines.markers = [Marker(one.time_s + end_s, one.text) for end_s in grid.ends_s for one in markers]
        self.lines.update()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._redraw()

    def _add_scales(self) -> None:
        self.scale.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.scale.setToolTip("The distance between rows. Ctrl+Up enlarges the traces, and Ctrl+Down shrinks them.")
        self.scale.addItem("Auto scale", None)
        for spacing_uv in ROW_SPACINGS_UV:
            self.scale.addItem(f"{spacing_uv} µV", spacing_uv)
        self.scale.currentIndexChanged.connect(self._redraw)
        for keys, steps in (("Ctrl+Up", -1), ("Ctrl+Down", 1)):
            QShortcut(QKeySequence(keys), self).activated.connect(partial(self._step_scale, steps))
        QShortcut(QKeySequence("Ctrl+0"), self).activated.connect(partial(self.scale.setCurrentIndex, 0))

    def _step_scale(self, steps: int) -> None:
        index = self.scale.findData(self.scale.currentData() or self.spacing_uv) + steps
        self.scale.setCurrentIndex(min(max(index, 1), self.scale.count() - 1))

    def _redraw(self) -> None:
        self._scaled_s = 0.0
        if self._trace is not None:
            self.show_trace(self._trace)

    def _rescale(self, trace: Trace) -> None:
        self.spacing_uv, self._scaled_s = self.scale.currentData() or trace.row_spacing_uv(self._rows), time.monotonic()
        self.remark.setText(f"{BAND_HZ[0]:g}–{BAND_HZ[1]:g} Hz, {self.spacing_uv} µV between rows")

    def _lay_out(self, trace: Trace) -> None:
        metrics, names = self.fontMetrics(), trace.names
        longest = max((name[:_LONGEST_MARKER] for name in names), key=metrics.horizontalAdvance)
        name_px = _NAME_POINTS * metrics.horizontalAdvance(f" {longest}{_ALARMED[1]}") + 4
        room = (self._plot.width(), self._plot.height(), name_px, metrics.height())
        grid = self._grid = Grid.fitting(len(trace.used if self._overview else names), *room, single=self._overview)
        if self._overview:
            alarmed = [row for row, name in enumerate(names) if self._flags.get(name) is _ALARMED]
            self._rows = overview_rows(trace.used, alarmed, grid.rows)
        else:
            self.scroll_bar.setRange(0, max(len(names) - grid.size, 0))
            self.scroll_bar.setPageStep(grid.size)
            self.scroll_bar.setVisible(len(names) > grid.size)
            self._rows = list(range(len(names)))[self.scroll_bar.value() :][: grid.size]
        self.shown = [names[row] for row in self._rows]
        self.title.setText(_TITLE + f": {len(self.shown)} of {len(names)} electrodes" * (len(self.shown) < len(names)))
        self._names.names = [
            (QPointF(end_s + trace.times_s[0], level), name[:_LONGEST_MARKER] + sign, colour)
            for name, end_s, level in zip(self.shown, *grid.places(len(self.shown)), strict=True)
            for colour, sign, _ in [self._flags.get(name, _SOUND)]
        ]
        self._plot.getAxis("bottom").setTicks([grid.ticks()])
        self._plot.setRange(xRange=(grid.start_s, 0), yRange=(-grid.rows + 0.2, 0.8 + 0.07 * grid.rows), padding=0)


def _draw(curve: pg.PlotDataItem, times_s: np.ndarray, heights: np.ndarray) -> None:
    """One line for each row, broken where its values are missing."""
    joined = np.isfinite(heights)
    joined[:, :-1] &= joined[:, 1:]
    joined[:, -1] = False
    curve.setData(times_s.ravel(), np.nan_to_num(heights).ravel(), connect=joined.ravel(), skipFiniteCheck=True)

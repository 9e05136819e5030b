"""A plot that follows the theme, and that the mouse cannot move."""

import pyqtgraph as pg
from PyQt6.QtCore import QEvent, Qt
from PyQt6.QtWidgets import QSizePolicy

from gui.theme import theme


class Plot(pg.PlotWidget):
    def __init__(self, bottom: str = "", left: str = "") -> None:
        self._pens: list[tuple[pg.PlotDataItem, str, int, Qt.PenStyle]] = []
        super().__init__(enableMenu=False)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.setMinimumSize(160, 100)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        for side, label in (("bottom", bottom), ("left", left)):
            self.getAxis(side).enableAutoSIPrefix(False)
            if label:
                self.setLabel(side, label)

    def curve(self, colour: str, name: str | None = None, *, width: int = 1, dashed: bool = False) -> pg.PlotDataItem:
        """`colour` names one of the theme's. A named curve enters the legend."""
        if name is not None:
            self.addLegend(offset=(-4, 1), colCount=3, verSpacing=-6)
        item = self.plot(name=name)
        self._pens.append((item, colour, width, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine))
        self._restyle()
        return item

    def percent_axis(self) -> None:
        self.setYRange(0, 112, padding=0.02)
        self.getAxis("left").setTicks([[(value, f"{value}%") for value in range(0, 101, 25)]])

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self._pens:
            self._restyle()
        super().changeEvent(event)

    def _restyle(self) -> None:
        self.setBackground(theme().panel)
        for side in ("bottom", "left"):
            self.getAxis(side).setPen(theme().faint)
            self.getAxis(side).setTextPen(theme().faint)
        for item, colour, width, style in self._pens:
            item.setPen(pg.mkPen(getattr(theme(), colour), width=width, style=style))
        for _, label in self.plotItem.legend.items if self.plotItem.legend is not None else ():
            label.setText(label.text, color=theme().text, size=f"{self.font().pointSize()}pt")

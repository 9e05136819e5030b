"""Where each electrode's trace goes in a plot whose axes are seconds and rows."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from realtime.live.trace import SPAN_S

# In lines of text.
_NARROWEST_COLUMN, _LOWEST_ROW, _MARGINS = 18, 0.72, 2.5
# An overview has all of a few electrodes, and else a selection.
_FEW, _SELECTED = 20, 16


@dataclass(frozen=True)
class Grid:
    """Columns are filled from the left, and the last ends at 0 s. Each has `gutter_s` for names before its traces.

    A narrow one shows only every `thinning`-th value.
    """

    rows: int
    columns: int
    gutter_s: float
    thinning: int

    @classmethod
    def fitting(cls, count: int, width_px: int, height_px: int, name_px: float, line_px: int, *, single: bool) -> Self:
        """As many of `count` traces as can be told apart by their names, in a `single` column or as few as it takes."""
        most_rows = max(int((height_px / line_px - _MARGINS) / _LOWEST_ROW), 1)
        if single:
            most_rows = _FEW if count <= _FEW else _SELECTED
        most_columns = 1 if single else max(width_px // (_NARROWEST_COLUMN * line_px), 1)
        columns = min(math.ceil(count / most_rows), most_columns)
        rows = min(math.ceil(count / columns), most_rows)
        trace_px = max(width_px / columns - name_px, name_px)
        return cls(rows, columns, SPAN_S * name_px / trace_px, 1 if columns < 3 else 2)

    @property
    def size(self) -> int:
        return self.rows * self.columns

    @property
    def ends_s(self) -> list[float]:
        return [(column + 1 - self.columns) * (SPAN_S + self.gutter_s) for column in range(self.columns)]

    @property
    def start_s(self) -> float:
        return self.ends_s[0] - SPAN_S - self.gutter_s

    def places(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Where each of the first traces ends, and its height."""
        columns, rows = np.divmod(np.arange(count), self.rows)
        return np.array(self.ends_s)[columns], -rows

    def ticks(self) -> list[tuple[float, str]]:
        seconds = range(1 - int(SPAN_S), 0, self.thinning)
        return [(end_s + second, f"{second} s") for end_s in self.ends_s for second in seconds]


def overview_rows(used: list[int], alarmed: list[int], count: int) -> list[int]:
    """An even selection of the `used` rows, in which each `alarmed` one takes the place of the nearest."""
    rest, wanted = [used[place] for place in np.linspace(0, len(used) - 1, count).round().astype(int)], alarmed[:count]
    for row in sorted(wanted, key=lambda row: row not in rest):
        del rest[int(np.abs(np.array(rest) - row).argmin())]
    return sorted([*rest, *wanted])

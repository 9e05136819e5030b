"""Patterns over the scalp: maps for a cap, discs for a headband, and bars for electrodes of unknown place."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import cdist

from realtime.diagnostics.quality import head_position
from realtime.reporting.plots import label, new_figure

_FEWEST_FOR_A_MAP = 8
_MOST_NAMED_BARS = 16
_EDGE, _GRID, _REACH = 1.25, 120, 0.33
_COLOURS = colormaps["RdBu_r"]


def unplaced(channels: Sequence[str]) -> list[str]:
    return [name for name in channels if head_position(name) is None]


def is_mapped(channels: Sequence[str]) -> bool:
    return 2 * len(unplaced(channels)) <= len(channels)


def pattern_plot(patterns_uv: np.ndarray, channels: Sequence[str], titles: Sequence[str]) -> Figure:
    """One panel for each row of (panels × channels), all on one scale."""
    figure, norm = new_figure(10.8, 2.7), CenteredNorm(halfrange=float(np.abs(patterns_uv).max()) or 1.0)
    panels = figure.subplots(1, len(titles), squeeze=False)[0]
    places = {row: place for row, name in enumerate(channels) if (place := head_position(name)) is not None}
    for axes, pattern_uv, title in zip(panels, patterns_uv, titles, strict=True):
        axes.set_title(title, size=9)
        if is_mapped(channels):
            _head(axes, np.array(list(places.values())), pattern_uv[list(places)], [channels[n] for n in places], norm)
        else:
            _bars(axes, pattern_uv, channels, norm)
    figure.colorbar(ScalarMappable(norm, _COLOURS), ax=panels, label="µV", shrink=0.8)
    return figure


def _head(axes: Axes, places: np.ndarray, values_uv: np.ndarray, names: list[str], norm: CenteredNorm) -> None:
    """Seen from above, with the nose up. Colour reaches only as far as there are electrodes."""
    angles = np.linspace(0, 2 * np.pi, 60)
    axes.plot(np.r_[np.sin(angles), np.nan, -0.12, 0, 0.12], np.r_[np.cos(angles), np.nan, 0.99, 1.14, 0.99], "k", lw=1)
    if len(np.unique(places, axis=0)) < _FEWEST_FOR_A_MAP:
        axes.scatter(
            places[:, 0],
            places[:, 1],
            330,
            values_uv,
            cmap=_COLOURS,
            norm=norm,
            edgecolors="k",
            linewidths=0.6,
            zorder=3,
        )
        for (right, front), name in zip(places, names, strict=True):
            axes.text(
                right * 0.92,
                front - 0.3,
                label(name),
                ha="center",
                va="center",
                size=8,
                backgroundcolor="w",
                zorder=2.5,
            )
    else:
        line = np.linspace(-_EDGE, _EDGE, _GRID)
        grid = np.stack(np.meshgrid(line, line), axis=-1).reshape(-1, 2)
        field = RBFInterpolator(places, values_uv, kernel="linear", smoothing=0.01)(grid)
        spacing = np.median(np.sort(cdist(places, places))[:, 1])
        far = cdist(grid, places).min(axis=1) > max(_REACH, 0.8 * spacing)
        far |= np.linalg.norm(grid, axis=1) > max(1.0, np.linalg.norm(places, axis=1).max() + 0.05)
        shown = np.where(far, np.nan, field).reshape(_GRID, _GRID)
        extent = (-_EDGE, _EDGE, -_EDGE, _EDGE)
        axes.imshow(shown, _COLOURS, norm, extent=extent, origin="lower", interpolation="bilinear")
        axes.plot(*places.T, "k.", markersize=2)
    axes.set(xlim=(-_EDGE, _EDGE), ylim=(-_EDGE, _EDGE), aspect="equal")
    axes.set_axis_off()


def _bars(axes: Axes, values_uv: np.ndarray, channels: Sequence[str], norm: CenteredNorm) -> None:
    rows = np.arange(len(channels))
    axes.bar(rows, values_uv, color=_COLOURS(norm(values_uv)), edgecolor="k", linewidth=0.3)
    named = rows[:: -(-len(rows) // _MOST_NAMED_BARS)]
    axes.set_xticks(named, [label(channels[row]) for row in named], rotation=90, size=7)
    axes.set_ylim(-1.05 * norm.halfrange, 1.05 * norm.halfrange)

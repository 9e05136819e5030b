"""A study's figures, in vector formats whose text stays editable."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from offline.studies.results import ByMethod, Results
from realtime.errors import listing
from realtime.reporting.exports import figure_style
from realtime.reporting.plots import label
from realtime.scoring.intervals import Interval

# Okabe and Ito's colours. The markers tell the methods apart in grey too.
_STYLES = {"default": ("#0072b2", "o"), "paper": ("#e69f00", "s"), "cosine": ("#009e73", "^"), "lda": ("#555555", "D")}
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def draw(results: Results) -> dict[str, bytes]:
    """By the names of their files."""
    folds = {listing(run.name for run in one.fold.held_out): one.figures for one in results.folds}
    several = len(results.participants) > 1
    rows = [*(results.participants if several else folds).items(), ("Group" if several else "All runs", results.group)]
    with figure_style():
        figures = {"repetitions": _by_repetitions(results), "participants": _side_by_side(results, rows)}
        return {f"{name}.{kind}": _rendered(figure, kind) for name, figure in figures.items() for kind in _NO_DATE}


def _rendered(figure: Figure, kind: str) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format=kind, metadata=_NO_DATE[kind])
    return buffer.getvalue()


def _by_repetitions(results: Results) -> Figure:
    axes = (figure := _figure(results, 3.8)).subplots()
    for method, one in results.group.items():
        rates = one.by_repetitions
        places = np.log2([rate.repetitions for rate in rates]) + _offset(method, 0.09)
        shares, errors = _with_errors([(rate.top1, rate.top1_interval) for rate in rates], 100)
        axes.errorbar(places, shares, errors, linewidth=1.4, **_style(method))
    rates = results.headline.by_repetitions
    people = ["" if rate.participants == rates[0].participants else f"\n{rate.participants} people" for rate in rates]
    labels = [f"{rate.repetitions}\nn = {rate.answers}{some}" for rate, some in zip(rates, people, strict=True)]
    axes.set_xticks(np.log2([rate.repetitions for rate in rates]), labels)
    axes.axhline(100 / results.headline.candidates, color="black", linestyle="--", linewidth=0.8, label="chance")
    axes.set(xlabel="repetitions in an answer", ylabel="top-1 accuracy (%)", ylim=(-2, 102))
    return _finished(figure, axes)


def _side_by_side(results: Results, rows: list[tuple[str, ByMethod]]) -> Figure:
    headline = results.headline
    panels = [("top1", "single-trial top-1 accuracy (%)", 100, 1 / headline.candidates)]
    panels += [("auc", "single-trial AUC", 1, 0.5)] * (headline.auc is not None)
    figure = _figure(results, 1.6 + 0.44 * len(rows))
    every = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (name, xlabel, scale, chance) in zip(every, panels, strict=True):
        for method in results.group:
            found = {place: own[method] for place, (_, own) in enumerate(rows) if method in own}
            found = {place: one for place, one in found.items() if getattr(one, name) is not None}
            pairs = [(getattr(one, name), getattr(one, f"{name}_interval")) for one in found.values()]
            shares, errors = _with_errors(pairs, scale)
            places = np.array(list(found)) + _offset(method, 0.17)
            axes.errorbar(shares, places, xerr=errors, linestyle="none", **_style(method))
        axes.axvline(scale * chance, color="black", linestyle="--", linewidth=0.8, label="chance")
        axes.axhspan(len(rows) - 1.5, len(rows) - 0.5, color="#f0f0f0", zorder=0)
        axes.set(xlabel=xlabel, ylim=(len(rows) - 0.5, -0.5))
    every[0].set_yticks(range(len(rows)), [label(name[::-1])[::-1] for name, _ in rows])  # runs differ in their ends
    return _finished(figure, every[0])


def _figure(results: Results, height_in: float) -> Figure:
    figure, headline = Figure(figsize=(7, height_in), layout="constrained"), results.headline
    people = f"{headline.participants} participant{'s' * (headline.participants > 1)}"
    figure.suptitle(f"{people}, {headline.in_words()}; 95% intervals", fontsize=9)
    return figure


def _finished(figure: Figure, first: Axes) -> Figure:
    figure.legend(*first.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def _with_errors(pairs: Sequence[tuple[float, Interval | None]], scale: float) -> tuple[np.ndarray, np.ndarray]:
    shares, lows, highs = scale * np.array([(share, *(ends or (share, share))) for share, ends in pairs]).T
    return shares, np.abs([shares - lows, highs - shares])


def _style(method: str) -> dict[str, Any]:
    colour, marker = _STYLES[method]
    return {"color": colour, "marker": marker, "markersize": 4, "elinewidth": 0.9, "label": method}


def _offset(method: str, step: float) -> float:
    return step * (list(_STYLES).index(method) - (len(_STYLES) - 1) / 2)

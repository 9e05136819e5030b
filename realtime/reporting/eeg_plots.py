"""The report's plots of the EEG over the time of a trial."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from realtime.epochs.spec import EpochSpec
from realtime.reporting.evoked import Evoked
from realtime.reporting.plots import BLUE, GREY, ORANGE, label, new_figure
from realtime.reporting.response import Likeness
from realtime.scoring.insights import Insights
from realtime.scoring.pairwise import CHANCE, Curve

_COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#000000")
_TIME = "time after the marker (ms)"
_MOST_NAMED_ROWS = 20


def information_plot(curve: Curve, window_s: tuple[float, float]) -> Figure:
    axes = (figure := new_figure(10.8, 3.0)).subplots()
    axes.axvspan(1000 * window_s[0], 1000 * window_s[1], color="#eaf3fa", label="the session's window")
    _curve(axes, curve, _TIME)
    figure.legend(loc="outside upper right", ncols=4)
    return figure


def shift_plot(curve: Curve, delay_s: float) -> Figure:
    axes = (figure := new_figure()).subplots()
    _curve(axes, curve, "delay at which the epochs are cut (ms)")
    axes.axvline(1000 * delay_s, color="k", linestyle=":", label="the session's")
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def _curve(axes: Axes, curve: Curve, xlabel: str) -> None:
    low, high = (np.clip(100 * (CHANCE + side * curve.reach), 0, 100) for side in (-1, 1))
    axes.axhspan(low, high, color=GREY, alpha=0.25, linewidth=0, label="within reach of chance")
    axes.axhline(100 * CHANCE, color=ORANGE, linestyle="--", label="chance")
    axes.plot(1000 * curve.times_s, 100 * curve.accuracy, color=BLUE, linewidth=1.8)
    axes.set(xlabel=xlabel, ylabel="pairwise accuracy (%)")
    axes.margins(x=0)


def evoked_plot(
    groups: Sequence[Evoked],
    times_s: np.ndarray,
    channels: Sequence[str],
    model: tuple[np.ndarray, np.ndarray] | None = None,
) -> Figure:
    """A panel for each channel. `model` has the times and the (channels × times) of a response to compare with."""
    figure, names = new_figure(10.8, 2.9), [f"{label(group.name)} ({group.trials})" for group in groups]
    panels = figure.subplots(1, len(channels), sharey=True, squeeze=False)[0]
    for row, axes in enumerate(panels):
        lines = []
        for group, colour in zip(groups, _COLOURS, strict=False):
            mean_uv, half_uv = group.mean_uv[row], group.half_uv[row]
            axes.fill_between(1000 * times_s, mean_uv - half_uv, mean_uv + half_uv, color=colour, alpha=0.2, lw=0)
            lines += axes.plot(1000 * times_s, mean_uv, color=colour, linewidth=1.3)
        if model is not None:
            lines += axes.plot(1000 * model[0], model[1][row], color=ORANGE, linestyle="--", linewidth=1.5)
        axes.axvline(0, color=GREY, linewidth=0.6)
        axes.set(title=label(channels[row]), xlabel=_TIME)
        axes.margins(x=0)
    panels[0].set_ylabel("µV")
    figure.legend(lines, names + ["the model's"] * (model is not None), loc="outside upper right", ncols=len(lines))
    return figure


def pictures_plot(groups: Sequence[Evoked], times_s: np.ndarray, channel: str) -> Figure:
    """A row for each picture, of its first channel, less the mean of all pictures."""
    axes, means_uv = (figure := new_figure(10.8, 3.2)).subplots(), np.array([group.mean_uv[0] for group in groups])
    means_uv = means_uv - means_uv.mean(axis=0)
    norm = CenteredNorm(halfrange=float(np.quantile(np.abs(means_uv), 0.99)) or 1.0)
    extent = (1000 * times_s[0], 1000 * times_s[-1], -0.5, len(groups) - 0.5)
    image = axes.imshow(means_uv, "RdBu_r", norm, aspect="auto", interpolation="none", extent=extent, origin="lower")
    if len(groups) <= _MOST_NAMED_ROWS:
        axes.set_yticks(range(len(groups)), [label(group.name) for group in groups], size=7)
    axes.set(xlabel=_TIME, ylabel="picture", title=label(channel))
    figure.colorbar(image, label="µV")
    return figure


def likeness_plot(likeness: Likeness, delay_s: float) -> Figure:
    axes = (figure := new_figure()).subplots()
    axes.plot(1000 * likeness.shifts_s, likeness.correlation, color=BLUE)
    axes.axvline(1000 * delay_s, color="k", linestyle=":", label="the session's")
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.set(xlabel="delay (ms)", ylabel="correlation with the model's", ylim=(-1, 1))
    figure.legend(loc="outside upper right")
    return figure


def saved_evoked_plot(insights: Insights, spec: EpochSpec) -> Figure:
    axes, largest = (figure := new_figure()).subplots(), int(np.ptp(insights.evoked_uv, axis=1).argmax())
    times_ms = 1000 * (spec.window_s[0] + np.arange(spec.n_samples) / spec.sfreq)
    axes.plot(times_ms, insights.evoked_uv.T, color=GREY, linewidth=0.6)
    lines = axes.plot(times_ms, insights.evoked_uv[largest], color=BLUE, linewidth=2)
    axes.legend(lines, [f"largest: {label(spec.channels[largest])}"])
    axes.set(xlabel="time after the onset and the delay (ms)", ylabel="µV")
    return figure

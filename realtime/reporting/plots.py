"""The report's plots of answers and of the rig."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from realtime.scoring.breakdown import Confusion, Stretch
from realtime.scoring.insights import Insights
from realtime.scoring.intervals import Interval
from realtime.scoring.summaries import Rate

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#999999"
_LONGEST_LABEL = 24


def new_figure(width: float = 5.4, height: float = 2.9) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def label(text: str) -> str:
    """A user's text, short enough for a figure, and with nothing that XML forbids."""
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…"


def _errors(shares: Sequence[float], intervals: Sequence[Interval | None]) -> np.ndarray:
    ends = [interval or (share, share) for share, interval in zip(shares, intervals, strict=True)]
    return 100 * np.abs(np.reshape(ends, (-1, 2)).T - shares)


def accuracy_plot(rates: Sequence[Rate], chance: float) -> Figure:
    axes, shares = (figure := new_figure()).subplots(), [rate.top1 for rate in rates]
    errors = _errors(shares, [rate.top1_interval for rate in rates])
    counts = [f"{rate.repetitions}\nn = {rate.answers}" for rate in rates]
    axes.errorbar(counts, 100 * np.array(shares), errors, fmt="o-", color=BLUE, capsize=4, label="top-1")
    axes.axhline(100 * chance, color=ORANGE, linestyle="--", label="chance")
    axes.set(xlabel="repetitions", ylabel="right (%)", ylim=(-2, 102), xlim=(-0.5, len(rates) - 0.5))
    axes.tick_params(axis="x", labelsize=8)
    axes.legend()
    return figure


def session_plot(stretches: Sequence[Stretch], chance: float, events: Sequence[int]) -> Figure:
    """`events` are the trials after which the operator did something."""
    axes = (figure := new_figure()).subplots()
    middles, widths = np.array([((one.first + one.last) / 2, one.last - one.first + 1) for one in stretches]).T
    if any(one.refused for one in stretches):
        refused = [100 * one.refused / (one.refused + one.answers) for one in stretches]
        axes.bar(middles, refused, 0.9 * widths, color="#dddddd", label="refused")
    shares = [np.nan if one.accuracy is None else one.accuracy for one in stretches]
    errors = _errors(shares, [one.interval for one in stretches])
    axes.errorbar(middles, 100 * np.array(shares), errors, fmt="o-", color=BLUE, capsize=3, label="top-1")
    axes.axhline(100 * chance, color=ORANGE, linestyle="--", label="chance")
    if events:
        axes.vlines(events, 0, 100, color=GREY, linestyle=":", label="operator")
    axes.set(xlabel="trial", ylabel="share of trials (%)", ylim=(-2, 102))
    figure.legend(loc="outside upper right", ncols=4)
    return figure


def confusion_plot(confusions: Sequence[Confusion], names: Sequence[str]) -> Figure:
    """Each row is a picture that was shown, coloured by the share of its trials."""
    rows = [name for name in names if any(one.shown == name for one in confusions)]
    counts = np.zeros((len(rows), len(names)), int)
    for one in confusions:
        counts[rows.index(one.shown), names.index(one.answer)] = one.answers
    shares, many = counts / counts.sum(axis=1, keepdims=True), len(names) > 4
    axes = (figure := new_figure(height=4.6 if many else 2.9)).subplots()
    image = axes.imshow(100 * shares, cmap="Blues", vmin=0, vmax=100)
    for row, column in zip(*np.nonzero(counts), strict=True):
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, size=10 - 3 * many)
    axes.set_xticks(range(len(names)), map(label, names), rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(rows)), map(label, rows))
    axes.set(xlabel="answer", ylabel="shown")
    figure.colorbar(image, label="% of the row's trials")
    return figure


def hubness_plot(insights: Insights) -> Figure:
    axes = (figure := new_figure()).subplots()
    for counts, colour, style, name in (
        (insights.before, ORANGE, "--", "cosine"),
        (insights.after, BLUE, "-", "calibrated"),
    ):
        axes.plot(np.arange(1, len(counts) + 1), np.sort(counts)[::-1], style, color=colour, label=name)
    axes.set(
        xlabel="candidates, most often retrieved first", ylabel=f"times in the top {insights.depth}", ylim=(0, None)
    )
    axes.legend()
    return figure


def spectrum_plot(hz: np.ndarray, power: np.ndarray) -> Figure:
    axes, shown = (figure := new_figure()).subplots(), (hz >= 1) & (hz <= 100)
    decibels = 10 * np.log10(np.maximum(power[:, shown], 1e-4))
    axes.plot(hz[shown], decibels.T, color=GREY, linewidth=0.5)
    axes.plot(hz[shown], np.median(decibels, axis=0), color=BLUE, linewidth=2, label="median electrode")
    axes.set(xlabel="Hz", ylabel="dB re 1 µV²/Hz")
    axes.legend()
    return figure


def latency_plot(latencies_ms: np.ndarray) -> Figure:
    axes = (figure := new_figure()).subplots()
    axes.stairs(*np.histogram(latencies_ms, 40), fill=True, color=BLUE)
    axes.set(xlabel="from the last sample to the result (ms)", ylabel="trials")
    return figure

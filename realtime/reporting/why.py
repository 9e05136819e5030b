"""The report's sections on the EEG itself. Each is a sentence instead, if it cannot be had."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from realtime.reporting import eeg_plots, scalp
from realtime.reporting.analysis import Analysis
from realtime.reporting.evoked import MOST_LINES, Evoked, by_class, by_third, clearest_channels, evoked
from realtime.reporting.exports import DataUrl, Exports
from realtime.scoring.information import Information

_MAPS, _MAPS_APART_S = 4, 0.07
_SHOWN_BEFORE_S = 0.2


@dataclass(frozen=True)
class InformationSection:
    """`names` are the classes. The `unplaced` electrodes are missing from the patterns if those are `mapped`."""

    information: Information
    names: list[str]
    course: DataUrl
    patterns: DataUrl
    mapped: bool
    unplaced: list[str]


@dataclass(frozen=True)
class EvokedSection:
    """Many classes get a row each in `pictures`, and then the `lines` are of `thirds` of them, or of all trials."""

    lines: DataUrl
    classes: int = 0
    pictures: DataUrl | None = None
    thirds: bool = False


@dataclass(frozen=True)
class ResponseSection:
    """The correlation is `now` at the session's delay, and `best` at `best_ms`."""

    waves: DataUrl
    likeness: DataUrl
    now: float
    best: float
    best_ms: float


def information_section(analysis: Analysis, exports: Exports) -> InformationSection | str:
    information, epochs, classes = analysis.information, analysis.epochs, analysis.classes
    if isinstance(information, str):
        return information
    assert not isinstance(epochs, str) and not isinstance(classes, str)
    curve, channels, window_s = information.curve, epochs.spec.channels, analysis.window_s(epochs)
    times_ms = (1000 * curve.times_s).round(1).tolist()
    exports.table(
        "accuracy-over-time",
        ("time_ms", "pairwise_accuracy", "chance", "chance_reach", "trials"),
        ((ms, share, 0.5, curve.reach, curve.trials) for ms, share in zip(times_ms, curve.accuracy, strict=True)),
    )
    patterns = zip(times_ms, information.patterns_uv.round(4).tolist(), strict=True)
    exports.table("patterns", ("time_ms", *channels), ((ms, *pattern) for ms, pattern in patterns))
    moments = _best_moments(information, window_s)
    titles = [
        f"{times_ms[index]:.0f} ms: {curve.accuracy[index]:.0%}"
        + ", may be chance" * int(not curve.above_chance[index])
        for index in moments
    ]
    return InformationSection(
        information,
        classes.names,
        exports.figure("accuracy-over-time", eeg_plots.information_plot(curve, window_s)),
        exports.figure("patterns", scalp.pattern_plot(information.patterns_uv[moments], channels, titles)),
        scalp.is_mapped(channels),
        scalp.unplaced(channels),
    )


def _best_moments(information: Information, window_s: tuple[float, float]) -> list[int]:
    """In order of time. Outside the window only those count that beat chance."""
    curve, chosen = information.curve, list[int]()
    allowed = curve.above_chance | ((curve.times_s >= window_s[0]) & (curve.times_s <= window_s[1]))
    for index in np.argsort(np.where(allowed, -curve.accuracy, 0)).tolist():
        if len(chosen) < _MAPS and all(abs(curve.times_s[index] - curve.times_s[n]) >= _MAPS_APART_S for n in chosen):
            chosen.append(index)
    return sorted(chosen)


def evoked_section(analysis: Analysis, exports: Exports) -> EvokedSection | str:
    if isinstance(epochs := analysis.epochs, str):
        return epochs
    rows, classes, shown = clearest_channels(epochs), analysis.classes, _shown(analysis, epochs.times_s)
    data_uv, times_s = epochs.data_uv[:, rows][..., shown], epochs.times_s[shown]
    channels, everything = [epochs.spec.channels[row] for row in rows], [evoked("all trials", data_uv)]
    groups = everything if isinstance(classes, str) else by_class(data_uv, classes)
    header = ("class", "trials", "electrode", "time_ms", "mean_uv", "low_uv", "high_uv")
    exports.table(
        "evoked", header, _evoked_rows(groups, times_s, channels if len(groups) <= MOST_LINES else channels[:1])
    )
    if isinstance(classes, str) or len(groups) <= MOST_LINES:
        lines = exports.figure("evoked", eeg_plots.evoked_plot(groups, times_s, channels))
        return EvokedSection(lines, 0 if isinstance(classes, str) else len(groups))
    thirds = classes.embeddings is not None
    lines = exports.figure(
        "evoked", eeg_plots.evoked_plot(by_third(data_uv, classes) if thirds else everything, times_s, channels)
    )
    pictures = exports.figure("evoked-by-picture", eeg_plots.pictures_plot(groups, times_s, channels[0]))
    return EvokedSection(lines, len(groups), pictures, thirds)


def _evoked_rows(groups: list[Evoked], times_s: np.ndarray, channels: list[str]) -> Iterator[tuple[object, ...]]:
    for group in groups:
        for channel, mean_uv, half_uv in zip(channels, group.mean_uv, group.half_uv, strict=False):
            values = np.column_stack([1000 * times_s, mean_uv, mean_uv - half_uv, mean_uv + half_uv]).round(3)
            for row in values.tolist():
                yield group.name, group.trials, channel, *(row if group.trials > 1 else [*row[:2], None, None])


def _shown(analysis: Analysis, times_s: np.ndarray) -> np.ndarray:
    """From just before the marker to the window's end, and any time beyond at which the pictures differ."""
    assert not isinstance(analysis.epochs, str)
    ends_s = [-_SHOWN_BEFORE_S, *analysis.window_s(analysis.epochs)]
    if not isinstance(information := analysis.information, str):
        ends_s += information.curve.times_s[information.curve.above_chance].tolist()
    return (times_s >= min(ends_s)) & (times_s <= max(ends_s))


def response_section(analysis: Analysis, exports: Exports) -> ResponseSection | str:
    likeness, epochs, model, delay_s = analysis.likeness, analysis.epochs, analysis.model, analysis.delay_s
    if isinstance(likeness, str):
        return likeness
    assert not isinstance(epochs, str) and model is not None and model.reference is not None
    rows, shown = clearest_channels(epochs), _shown(analysis, epochs.times_s)
    person, channels = evoked("this session", epochs.data_uv[:, rows][..., shown]), epochs.spec.channels
    model_uv = (likeness.model_uv * (epochs.spread_uv / model.reference.scale_uv)[:, None])[rows]
    waves = eeg_plots.evoked_plot(
        [person], epochs.times_s[shown], [channels[row] for row in rows], (likeness.times_s + delay_s, model_uv)
    )
    shifts = np.column_stack([1000 * likeness.shifts_s, likeness.correlation]).round(4).tolist()
    exports.table("response-by-delay", ("delay_ms", "correlation"), shifts)
    return ResponseSection(
        exports.figure("response", waves),
        exports.figure("response-by-delay", eeg_plots.likeness_plot(likeness, delay_s)),
        likeness.near(delay_s),
        likeness.near(best_s := likeness.best_shift_near(delay_s)),
        1000 * best_s,
    )


def shift_chart(analysis: Analysis, exports: Exports) -> DataUrl | None:
    if (curve := analysis.by_shift) is None or len(curve.times_s) < 2:
        return None
    rows = ((round(1000 * s, 1), share, curve.trials) for s, share in zip(curve.times_s, curve.accuracy, strict=True))
    exports.table("accuracy-by-delay", ("delay_ms", "pairwise_accuracy", "trials"), rows)
    return exports.figure("accuracy-by-delay", eeg_plots.shift_plot(curve, analysis.delay_s))

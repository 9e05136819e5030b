"""The report's section for one gallery: its accuracy, over the session too, its confusions, and examples."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from realtime.decoding.records import TOP, Trial
from realtime.models.gallery import Gallery
from realtime.reporting import plots
from realtime.reporting.exports import DataUrl, Exports, data_url
from realtime.reporting.stages import Scored
from realtime.scoring.breakdown import Confusion, confusions, stretches
from realtime.scoring.intervals import Interval
from realtime.scoring.summaries import Accuracy, EarlyRate, Rate, Revised
from realtime.store.controls import Stage

_EXAMPLES = 8
_MOST_IN_A_MATRIX, _CONFUSED_PAIRS = 16, 8
_COLUMNS = ("answers_of", "repetitions", "measure", "value", "low", "high", "chance", "answers", "p_value")


@dataclass(frozen=True)
class Picture:
    name: str
    url: str | None
    probability: float | None = None


@dataclass(frozen=True)
class Example:
    trial: Trial
    repetitions: int
    shown: Picture | None
    retrieved: list[Picture]


@dataclass(frozen=True)
class Charts:
    """Few pictures get a `matrix` of their confusions. Many get the `pairs` that were confused more than once."""

    repetitions: DataUrl
    session: DataUrl
    matrix: DataUrl | None
    pairs: list[tuple[Picture, Picture, Confusion]]


@dataclass(frozen=True)
class GallerySection:
    stage: Stage
    trials: tuple[int, int]
    figures: Accuracy | None
    charts: Charts | None
    examples: list[Example]
    has_pictures: bool


def gallery_section(
    scored: Scored, gallery: Gallery | None, events: list[int], exports: Exports, prefix: str
) -> GallerySection | None:
    """`events` are the trials after which the operator acted. Its files' names begin with `prefix`."""
    if not (ranked := [trial for trial in scored.trials if trial.answer is not None]):
        return None
    stage, figures, charts = scored.stage, scored.accuracy, None
    if figures is not None:
        conditions, chance = (figures.eeg, figures.candidates, figures.pictures_seen), 1 / stage.candidates
        rows = ((*row, *conditions) for row in _accuracy_rows(figures))
        exports.table(f"{prefix}accuracy", (*_COLUMNS, "eeg", "candidates", "pictures_seen"), rows)
        parts, confused = stretches(scored.trials, stage.candidates, stage.truth), confusions(ranked, stage.truth)
        exports.table(
            f"{prefix}accuracy-over-session",
            ("first_trial", "last_trial", "answers", "refused", "top1", "low", "high", "chance"),
            ((*part[:-1], *(part.interval or (None, None)), chance) for part in parts),
        )
        exports.table(f"{prefix}confusions", Confusion._fields, confused)
        names = sorted({name for one in confused for name in (one.shown, one.answer)})
        few, events = len(names) <= _MOST_IN_A_MATRIX, [n for n in events if ranked[0].number <= n <= ranked[-1].number]
        wrong = [one for one in confused if one.shown != one.answer and one.answers > max(one.expected, 1) and not few]
        charts = Charts(
            exports.figure(f"{prefix}accuracy", plots.accuracy_plot(figures.accumulated, chance)),
            exports.figure(f"{prefix}accuracy-over-session", plots.session_plot(parts, chance, events)),
            exports.figure(f"{prefix}confusions", plots.confusion_plot(confused, names)) if few else None,
            [(_picture(gallery, one.shown), _picture(gallery, one.answer), one) for one in wrong[:_CONFUSED_PAIRS]],
        )
    span = (ranked[0].number, ranked[-1].number)
    return GallerySection(stage, span, figures, charts, _examples(ranked, stage, gallery), gallery is not None)


def _accuracy_rows(figures: Accuracy) -> Iterator[tuple[object, ...]]:
    """The p-value stands beside the measure that was tested."""
    chances = {"top1": 1 / figures.candidates, "auc": 0.5, "balanced_accuracy": 1 / figures.candidates}
    chances |= {"top5": TOP / figures.candidates} if figures.candidates > TOP else {}
    kinds: list[tuple[str, float, Rate | Revised | EarlyRate | None]] = [("single-trial", 1, figures)]
    kinds += [("accumulated", rate.repetitions, rate) for rate in figures.accumulated[1:]]
    kinds += [
        ("early", 1, figures.early),
        ("revised", getattr(figures.revised, "median_repetitions", 0), figures.revised),
    ]
    for kind, repetitions, rate in kinds:
        fields = {} if rate is None else rate.model_dump()
        for measure, chance in chances.items():
            if fields.get(measure) is not None:
                p_value = fields["p_value"] if fields.get("tested") == measure else None
                ends = _ends(fields[f"{measure}_interval"])
                yield kind, repetitions, measure, fields[measure], *ends, chance, fields["answers"], p_value
    ends, trials = _ends(figures.top1_with_refused_interval), figures.answers + (figures.refused or 0)
    yield "single-trial", 1, "top1_with_refused", figures.top1_with_refused, *ends, chances["top1"], trials, None


def _ends(interval: Interval | None) -> tuple[float | None, float | None]:
    return interval or (None, None)


def _picture(gallery: Gallery | None, name: str, probability: float | None = None) -> Picture:
    content = gallery.thumbnails[gallery.columns[name]] if gallery and name in gallery.columns else None
    return Picture(name, None if content is None else data_url(content, "webp"), probability)


def _examples(ranked: list[Trial], stage: Stage, gallery: Gallery | None) -> list[Example]:
    """Evenly spaced among the stimuli's last answers, right or wrong."""
    picture = partial(_picture, gallery)
    last = list({trial.marker if trial.accumulated else trial.number: trial for trial in ranked}.values())
    examples = []
    for index in np.unique(np.linspace(0, len(last) - 1, _EXAMPLES).astype(int)):
        trial = last[index]
        answer, truth = trial.accumulated or trial.answer, stage.truth.get(trial.marker)
        assert answer is not None
        retrieved = list(map(picture, answer.top, answer.probabilities))
        examples.append(Example(trial, answer.repetitions, None if truth is None else picture(truth), retrieved))
    return examples

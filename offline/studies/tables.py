"""A study's CSV files, each with one row per observation."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from offline.studies.procedure import METHODS
from offline.studies.results import ByMethod, Results
from offline.studies.task import read_answers
from realtime.decoding.records import DIGITS, TOP
from realtime.files import replacing
from realtime.scoring.spreadsheet import csv_bytes, csv_lines
from realtime.scoring.trial_table import trial_row

_WITH_INTERVALS = ("top1", "top5", "auc", "balanced_accuracy", "top1_with_refused")
_FIGURES = (
    "method", "repetitions", "participants", "answers", "refused", "chance_top1", "p_value", "tested",
    *(f"{name}{end}" for name in _WITH_INTERVALS for end in ("", "_low", "_high")),
    "p_value_across_participants", "eeg", "candidates", "pictures_seen",
)  # fmt: skip
_OF_ALL_ROWS = {"chance_top1", "eeg", "candidates", "pictures_seen"}
_TRIAL = ("trial", "onset", "marker", "status", "shown", "answer", "correct", "confidence", "reason", "recording")


def accuracy_csv(results: Results) -> bytes:
    rows = [["group", None, *cells] for cells in _figure_rows(results.group)]
    for name, figures in results.participants.items():
        rows += [["participant", name, *cells] for cells in _figure_rows(figures)]
    return csv_bytes(("level", "participant", *_FIGURES), rows)


def folds_csv(results: Results) -> bytes:
    rows = []
    for one in results.folds:
        fold, manifest = one.fold, one.record.manifest
        facts = [fold.name, fold.participant, "; ".join(run.name for run in fold.held_out)]
        fitted = [manifest.provenance.training_trials, *manifest.spec.window_s, *manifest.spec.band_hz, one.delay_ms]
        rows += [[*facts, *fitted, *cells] for cells in _figure_rows(one.figures)]
    fits = ("training_trials", "window_from_s", "window_to_s", "band_from_hz", "band_to_hz", "delay_ms")
    return csv_bytes(("fold", "participant", "held_out", *fits, *_FIGURES), rows)


def write_trials_csv(path: Path, results: Results, folders: Path) -> None:
    """Every held-out trial, once for each method."""
    with replacing(path) as file:
        file.write(csv_lines([("fold", "participant", "method", *_TRIAL)]))
        for one, method in ((one, method) for one in results.folds for method in METHODS):
            truth, facts = one.record.truth, (one.fold.name, one.fold.participant, method)
            rows = (trial_row(trial, truth, truth, {}, None) for trial in read_answers(folders / one.fold.name, method))
            file.write(csv_lines([*facts, *(getattr(row, name) for name in _TRIAL)] for row in rows))


def _figure_rows(figures: ByMethod) -> Iterator[list[Any]]:
    for method, one in figures.items():
        for rate in one.by_repetitions:
            fields: dict[str, Any] = {"method": method, "tested": one.tested and "top1"}
            fields |= one.model_dump(include=None if rate.repetitions == 1 else _OF_ALL_ROWS) | rate.to_dict()
            if one.candidates <= TOP:
                del fields["top5"], fields["top5_interval"]
            for name in _WITH_INTERVALS:
                fields[f"{name}_low"], fields[f"{name}_high"] = fields.get(f"{name}_interval") or (None, None)
            yield [round(value, DIGITS) if isinstance(value := fields.get(name), float) else value for name in _FIGURES]

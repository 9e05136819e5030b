"""An experiment's table as text, CSV and a plot."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from offline.experiments.design import Experiment, Results, Row
from realtime.files import replacing, write_atomically
from realtime.scoring.spreadsheet import csv_bytes


def text_table(rows: list[Row]) -> Iterator[str]:
    def cell(row: Row, column: str) -> str:
        digits = 3 if column == "similarity" else 1
        published = f" ({row.published[column]:.{digits}f})" if column in row.published else ""
        return f"{row.measured[column]:.{digits}f}{published}"

    columns = list(rows[0].measured)
    lines = [["measured (published)", *columns], *([row.name, *(cell(row, c) for c in columns)] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        yield "   ".join(text.ljust(width) for text, width in zip(line, widths, strict=True)).rstrip()


def write_csv(path: Path, rows: list[Row], conditions: str) -> None:
    lines = (
        [row.name, column, f"{value:.4f}", row.published.get(column), conditions]
        for row in rows
        for column, value in row.measured.items()
    )
    write_atomically(path, csv_bytes(["row", "measure", "measured", "published", "conditions"], lines))


def write_plot(path: Path, experiment: Experiment, results: Results, rows: list[Row], conditions: str) -> None:
    figure = Figure(figsize=(10, 4.5), layout="constrained")
    figure.suptitle(f"{experiment.title}\n{textwrap.fill(conditions, 120)}", fontsize=10, parse_math=False)
    if experiment.draw is not None:
        experiment.draw(figure, results)
    else:
        _draw_rows(figure, rows)
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=130)


def _draw_rows(figure: Figure, rows: list[Row]) -> None:
    figure.set_size_inches(10, 1.8 + 0.3 * len(rows))
    columns, places = list(rows[0].measured)[:2], np.arange(len(rows))
    for column, axes in zip(columns, figure.subplots(1, len(columns), sharey=True), strict=True):
        axes.barh(places, [row.measured[column] for row in rows], 0.6, color="#56b4e9", label="measured")
        axes.plot([row.published.get(column, np.nan) for row in rows], places, "kD", label="published")
        axes.set_yticks(places, [row.name for row in rows], parse_math=False)
        axes.set(xlabel=column, ylim=(len(rows) - 0.5, -0.5))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower right", ncols=2)

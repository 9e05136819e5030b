"""Writes all that a study gives: the JSON, the tables, the figures, and a report that needs no other file."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from offline.studies import figures, tables
from offline.studies.folder import ACCURACY_TABLE, FIGURES, FOLD_TABLE, FOLDS, REPORT, RESULTS, TRIAL_TABLE
from offline.studies.paragraph import methods_paragraph
from offline.studies.procedure import HEADLINE, Procedure
from offline.studies.results import Results
from offline.studies.wording import design_in_words, group_in_words
from realtime.files import write_atomically
from realtime.reporting.exports import data_url
from realtime.scoring import wording


def write_outputs(out: Path, results: Results, procedure: Procedure) -> dict[str, Any]:
    """Gives what `results.json` holds. That file is written last."""
    write_atomically(out / ACCURACY_TABLE, tables.accuracy_csv(results))
    write_atomically(out / FOLD_TABLE, tables.folds_csv(results))
    tables.write_trials_csv(out / TRIAL_TABLE, results, out / FOLDS)
    (out / FIGURES).mkdir(exist_ok=True)
    for name, content in (drawn := figures.draw(results)).items():
        write_atomically(out / FIGURES / name, content)
    pictures = {Path(name).stem: data_url(svg, "svg+xml") for name, svg in drawn.items() if name.endswith(".svg")}
    paragraph = methods_paragraph(results, procedure)
    write_atomically(out / REPORT, _page(out.name, results, procedure, paragraph, pictures).encode(errors="replace"))
    text = json.dumps(results.to_dict() | {"settings": procedure.settings, "methods": paragraph}, indent=2)
    write_atomically(out / RESULTS, text.encode())
    return dict(json.loads(text))


def _page(name: str, results: Results, procedure: Procedure, paragraph: str, pictures: dict[str, str]) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string(files(__package__).joinpath("report.html.jinja").read_text("utf-8")).render(
        name=name,
        results=results,
        headline=results.headline,
        main=HEADLINE,
        design=design_in_words(results),
        of_group=group_in_words(results),
        paragraph=paragraph,
        pictures=pictures,
        settings=procedure.settings,
        used={run for fold in results.plan.folds for run in (*fold.held_out, *fold.training)},
        wording=wording,
    )

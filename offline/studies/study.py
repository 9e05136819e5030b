"""A study, from its runs to its written results."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from offline.cluster.jobs import Cluster, run_tasks
from offline.studies.folder import FOLDS, JOBS, taken_for
from offline.studies.outputs import write_outputs
from offline.studies.plan import Scheme, make_plan
from offline.studies.procedure import Procedure
from offline.studies.results import Results, gather
from offline.studies.runs import Run
from offline.studies.task import FoldTask


@dataclass(frozen=True)
class Studied:
    """`content` is what `results.json` holds."""

    results: Results
    content: dict[str, Any]


def run_study(
    runs: list[Run], notes: list[str], scheme: Scheme | None, procedure: Procedure, cluster: Cluster, out: Path
) -> Studied:
    """Folds that `out` holds already are not run again. The `notes` go into the results."""
    plan = make_plan(runs, scheme, procedure)
    with taken_for(out, plan, procedure.settings):
        run_tasks(
            [FoldTask(fold, procedure, out / FOLDS / fold.name) for fold in plan.folds], cluster, out / JOBS, "fold"
        )
        results = gather(plan, out / FOLDS, [*notes, *plan.notes])
        return Studied(results, write_outputs(out, results, procedure))

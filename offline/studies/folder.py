"""A study's folder. It takes up only a study that its finished folds belong to."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import JsonValue

from offline.studies.plan import Plan
from offline.studies.task import RECORD
from realtime.errors import UserError, listing
from realtime.files import lock_folder, require_writable_folder, write_atomically
from realtime.models.archive import Frozen

MANIFEST = "study.json"
FOLDS = "folds"
JOBS = "jobs"
RESULTS = "results.json"
REPORT = "report.html"
FIGURES = "figures"
ACCURACY_TABLE = "accuracy.csv"
FOLD_TABLE = "folds.csv"
TRIAL_TABLE = "trials.csv"
_FIGURE_FILES = [f"{FIGURES}/{name}.{kind}" for name in ("participants", "repetitions") for kind in ("svg", "pdf")]


class Manifest(Frozen):
    """`recordings` maps each run's name to its digest."""

    kind: Literal["bicap study"]
    version: Literal[1]
    settings: dict[str, JsonValue]
    recordings: dict[str, str]


def read_manifest(out: Path) -> Manifest | None:
    """None if the folder is new or empty. Any other that is no study's is an error."""
    require_writable_folder(out.parent if out.is_file() else out)
    if not out.exists() or (out.is_dir() and all(path.name == ".lock" for path in out.iterdir())):
        return None
    try:
        return Manifest.model_validate_json((out / MANIFEST).read_bytes())
    except (OSError, ValueError):
        raise UserError(f"{out} already exists, and is not the folder of a study. Choose another --out.") from None


@contextmanager
def taken_for(out: Path, plan: Plan, settings: Mapping[str, JsonValue]) -> Iterator[None]:
    """While it is taken, no other study can use the folder."""
    recordings = {run.name: run.digest for run in plan.given}
    new = Manifest(kind="bicap study", version=1, settings={**settings, "folds": plan.scheme}, recordings=recordings)
    out.mkdir(parents=True, exist_ok=True)
    lock = lock_folder(out, "study")
    try:
        old, names = read_manifest(out), {fold.name for fold in plan.folds}
        finished = {record.parent.name for record in out.glob(f"{FOLDS}/*/{RECORD}")}
        if old is not None and finished - names:
            raise UserError(
                f"{out} holds folds of another study: {_difference(old, new)}. "
                "Repeat that study's command to resume it, or choose another --out."
            )
        if finished != names:
            # Results of fewer recordings must not pass for those of the study that is now under way.
            for name in (RESULTS, REPORT, ACCURACY_TABLE, FOLD_TABLE, TRIAL_TABLE, *_FIGURE_FILES):
                (out / name).unlink(missing_ok=True)
        write_atomically(out / MANIFEST, new.model_dump_json(indent=2).encode())
        yield
    finally:
        lock.release()


def _difference(old: Manifest, new: Manifest) -> str:
    was, now = old.settings, new.settings
    changes = [
        f"{'the ' if name == 'software' else '--'}{name.replace('_', '-')} was {was.get(name, 'not given')}, "
        f"and is {now.get(name, 'not given')}"
        for name in sorted(was.keys() | now.keys())
        if was.get(name) != now.get(name)
    ]
    gone = [name for name, digest in old.recordings.items() if digest not in new.recordings.values()]
    added = [name for name, digest in new.recordings.items() if digest not in old.recordings.values()]
    kinds = {
        "changed": [name for name in gone if name in added],
        "missing": [name for name in gone if name not in added],
        "new": [name for name in added if name not in gone],
    }
    changes += [
        f"{listing(names, 3)} {'is' if len(names) == 1 else 'are'} {kind}" for kind, names in kinds.items() if names
    ]
    return "; ".join(changes) or "the recordings have another order, or other participants"

"""Gathers the finished folds into the figures of each fold, each participant and the group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from offline.studies.plan import Fold, Plan, Scheme
from offline.studies.procedure import HEADLINE, METHODS
from offline.studies.task import FoldRecord, read_answers
from realtime.errors import UserError, listing
from realtime.progress import progress_bar
from realtime.scoring.group import CrossValidated, Design, cross_validated
from realtime.scoring.held_out import HeldOut
from realtime.scoring.summaries import Conditions

ByMethod = dict[str, CrossValidated]


@dataclass(frozen=True)
class FoldResult:
    """It has no `figures` if all of its trials were refused."""

    fold: Fold
    record: FoldRecord
    figures: ByMethod

    @property
    def delay_ms(self) -> float | None:
        person = self.record.summary.person
        return None if person is None else person.delay_ms

    def to_dict(self) -> dict[str, Any]:
        manifest = self.record.manifest
        return {
            "name": self.fold.name,
            "participant": self.fold.participant,
            "held_out": [run.name for run in self.fold.held_out],
            "training": [run.name for run in self.fold.training],
            "training_trials": manifest.provenance.training_trials,
            "channels": list(manifest.spec.channels),
            "window_s": list(manifest.spec.window_s),
            "band_hz": list(manifest.spec.band_hz),
            "delay_ms": self.delay_ms,
            "refusals": self.record.summary.reasons,
            "by_method": _dicts(self.figures),
        }


@dataclass(frozen=True)
class Results:
    plan: Plan
    group: ByMethod
    participants: dict[str, ByMethod]
    folds: list[FoldResult]
    notes: list[str]

    @property
    def headline(self) -> CrossValidated:
        return self.group[HEADLINE]

    def to_dict(self) -> dict[str, Any]:
        """The headline's fields stand at the top."""
        return self.headline.to_dict() | {
            "method": HEADLINE,
            "folds_by": self.plan.scheme.value,
            "by_method": _dicts(self.group),
            "by_participant": {name: _dicts(figures) for name, figures in self.participants.items()},
            "by_fold": [fold.to_dict() for fold in self.folds],
            "recordings": [
                {"name": run.name, "participant": run.participant, "digest": run.digest} for run in self.plan.given
            ],
            "notes": self.notes,
        }


def gather(plan: Plan, folders: Path, notes: Sequence[str]) -> Results:
    records = [FoldRecord.read(folders / fold.name) for fold in plan.folds]
    held_out = [
        {
            method: HeldOut(
                fold.participant, record.candidates, record.truth, read_answers(folders / fold.name, method)
            )
            for method in METHODS
        }
        for fold, record in zip(plan.folds, records, strict=True)
    ]
    design = Design.of([fold[HEADLINE] for fold in held_out], across=plan.scheme is Scheme.PARTICIPANTS)

    def figures(numbers: Sequence[int]) -> ByMethod:
        conditions = _conditions([records[number] for number in numbers])
        found = {m: cross_validated([held_out[number][m] for number in numbers], design, conditions) for m in METHODS}
        return {method: one for method, one in found.items() if one is not None}

    every = range(len(records))
    scoring = progress_bar(iterable=every, total=len(every), desc="Scoring", unit="fold", leave=False)
    folds = [FoldResult(plan.folds[number], records[number], figures([number])) for number in scoring]
    if HEADLINE not in (group := figures(every)):
        causes = listing(dict.fromkeys(reason for record in records for reason in record.summary.reasons))
        raise UserError(f"Every held-out trial was refused: {causes}. Check --reject and the electrodes.")
    names = sorted({fold.participant for fold in plan.folds}, key=lambda name: (len(name) * name.isdigit(), name))
    people = {name: figures([n for n in every if plan.folds[n].participant == name]) for name in names}
    notes = [*notes, *(note for fold in folds for note in _notes_on(fold))]
    return Results(plan, group, {name: own for name, own in people.items() if own}, folds, notes)


def _conditions(records: Sequence[FoldRecord]) -> Conditions:
    seen = {accuracy.pictures_seen for record in records if (accuracy := record.summary.accuracy)}
    simulated = any(record.summary.simulated for record in records)
    return Conditions(
        eeg="simulated" if simulated else "real",
        candidates=records[0].candidates,
        pictures_seen=seen.pop() if len(seen) == 1 else "some",
    )


def _notes_on(fold: FoldResult) -> list[str]:
    held_out = listing(run.name for run in fold.fold.held_out)
    refused = [] if fold.figures else [f"Every trial of {held_out} was refused."]
    return [*refused, *fold.record.summary.incomplete]


def _dicts(figures: Mapping[str, CrossValidated]) -> dict[str, Any]:
    return {method: one.to_dict() for method, one in figures.items()}

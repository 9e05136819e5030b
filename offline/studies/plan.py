"""Which runs each fold trains on, and which it holds out."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from enum import StrEnum

from offline.datasets.recordings import SpecRequest
from offline.studies.procedure import Procedure
from offline.studies.runs import Run, by_participant
from offline.studies.screening import Screened, Screening
from realtime.errors import UserError, listing
from realtime.messages import logger

log = logger(__name__)


class Scheme(StrEnum):
    """What a fold holds out. By runs, it trains on that participant's other runs, and else on the other people."""

    RUNS = "runs"
    PARTICIPANTS = "participants"


@dataclass(frozen=True)
class Fold:
    """`name` is its folder's. It ends in a digest of all that decides the fold's result."""

    name: str
    held_out: tuple[Run, ...]
    training: tuple[Run, ...]
    cutting: SpecRequest | None

    @property
    def participant(self) -> str:
        return self.held_out[0].participant


@dataclass(frozen=True)
class Plan:
    """`given` are all runs, and `notes` say why some are in no fold."""

    scheme: Scheme
    folds: list[Fold]
    given: list[Run]
    notes: list[str]


def scheme_for(runs: Sequence[Run], asked: Scheme | None, aside: str = "") -> Scheme:
    """Unless one is `asked` for, by runs if most participants have several. `aside` goes into an error."""
    people = by_participant(runs)
    several = sum(len(own) > 1 for own in people.values())
    scheme = asked or (Scheme.RUNS if 2 * several > len(people) else Scheme.PARTICIPANTS)
    if len(runs) < 2:
        raise UserError(
            f"A study tests on runs that it did not train on, so it needs two or more, and has {len(runs)}{aside}. "
            "Add recordings. To test a model that you have, use `bicap evaluate`."
        )
    if scheme is Scheme.PARTICIPANTS and len(people) < 2:
        raise UserError(
            f"--folds participants needs two or more participants, and there is only {listing(people)}{aside}. "
            "Use --folds runs, or put sub-NAME in the name of each file or of its folder."
        )
    if scheme is Scheme.RUNS and not several:
        raise UserError(
            f"--folds runs needs two or more runs of one participant, and {listing(people)} have one each{aside}. "
            "Use --folds participants."
        )
    return scheme


def make_plan(runs: list[Run], asked: Scheme | None, procedure: Procedure) -> Plan:
    screening = Screening(procedure)

    def settle(left: Sequence[Screened], wanted: Scheme | None) -> Scheme:
        aside = f" once others are left out ({screening.notes[-1].rstrip('.')})" if len(left) < len(runs) else ""
        return scheme_for([one.run for one in left], wanted, aside)

    # Copies are sought again once the runs are cut alike, since one may have other electrodes than its original.
    usable = screening.distinct(screening.usable(runs))
    scheme = settle(usable, asked)
    pools = [screening.alike(pool) for pool in _pools(usable, scheme)]
    if {id(one) for pool, _ in pools for one in pool} != set(map(id, usable)):
        pools = [(screening.distinct(pool), cutting) for pool, cutting in pools]
        settle([one for pool, _ in pools for one in pool], scheme)
    folds = [
        _fold(number, held_out, training, cutting, procedure)
        for pool, cutting in pools
        for number, held_out, training in _sides(pool, scheme, screening)
    ]
    if not folds:
        raise UserError(f"No fold can be trained. {screening.notes[-1]}")
    log.info(
        "Each of %d folds holds out one %s.%s", len(folds), scheme.removesuffix("s"), " --folds chooses." * (not asked)
    )
    return Plan(scheme, folds, runs, screening.notes)


def _pools(runs: list[Screened], scheme: Scheme) -> list[list[Screened]]:
    """The runs that meet in a fold."""
    if scheme is Scheme.PARTICIPANTS:
        return [runs]
    return [[one for one in runs if one.run.participant == who] for who in by_participant(one.run for one in runs)]


def _sides(pool: list[Screened], scheme: Scheme, screening: Screening) -> Iterator[tuple[int, list[Run], list[Run]]]:
    """Each fold's number in its pool, its held-out runs and its training runs."""
    runs = [one.run for one in pool]
    if len(runs) == 1:
        screening.note(f"Participant {runs[0].participant} is left out: one run is too few for folds by run.")
        return
    each = {run.name: [run] for run in runs} if scheme is Scheme.RUNS else by_participant(runs)
    for number, (name, held_out) in enumerate(each.items(), 1):
        training = [one for one in pool if one.run not in held_out]
        if screening.can_train(training, name if scheme is Scheme.RUNS else f"participant {name}"):
            yield number, held_out, [one.run for one in training]


def _fold(
    number: int, held_out: list[Run], training: list[Run], cutting: SpecRequest | None, procedure: Procedure
) -> Fold:
    sides = [[(run.participant, run.digest) for run in side] for side in (held_out, training)]
    facts = json.dumps([sides, cutting and astuple(cutting), procedure.settings], sort_keys=True)
    words = re.sub(r"[^a-z0-9]+", "-", held_out[0].participant.lower()).strip("-")[:40]
    name = f"sub-{words}_fold-{number}_{hashlib.sha256(facts.encode()).hexdigest()[:12]}"
    return Fold(name, tuple(held_out), tuple(training), cutting)

"""Accuracies, intervals and p-values over the folds of a cross-validation, and over participants.

Folds that trained on each other's trials are not independent. If two folds happen to differ between the pictures
in the same way, each one's model does well on the other, so the same luck counts twice. For a linear model that
doubles the variance of the folds' mean, and so it is doubled here, in the intervals and in the permutation test.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from realtime.scoring.accuracy import chance_fields
from realtime.scoring.held_out import Estimate, HeldOut
from realtime.scoring.intervals import Interval, wilson
from realtime.scoring.permutation import SIGNIFICANT
from realtime.scoring.summaries import Conditions, Headline, Rate

SHARED_TRAINING_VARIANCE = 2.0

_Measure = Callable[[HeldOut], Estimate | None]


class TestedRate(Rate):
    """So many `participants` have answers of that many repetitions."""

    participants: int
    p_value: float


class CrossValidated(Headline):
    """Of single trials. With several participants each share is their mean, and its interval is over them.

    `p_value` then tests whether the EEG of any of them tells the pictures. `p_value_across_participants` is a
    one-sided t-test of the same figure, which asks whether other people would beat chance on average.
    `by_repetitions` goes as far as most of them have answers.
    """

    participants: int
    folds: int
    p_value_across_participants: float | None = None
    by_repetitions: tuple[TestedRate, ...]


@dataclass(frozen=True)
class Design:
    """`classes` says whether AUC and balanced accuracy apply. Under `across`, participants trained on each other."""

    candidates: int
    classes: bool
    across: bool

    @classmethod
    def of(cls, folds: Sequence[HeldOut], *, across: bool) -> "Design":
        ranked = [fold for fold in folds if fold.counter.shown]
        classes = 2 * sum(fold.singles.needs_balance for fold in ranked) >= len(ranked)
        return cls(folds[0].counter.candidates, classes, across)

    @property
    def tested(self) -> str:
        return "auc" if self.candidates == 2 else "balanced_accuracy" if self.classes else "top1"


def cross_validated(folds: Sequence[HeldOut], design: Design, conditions: Conditions) -> CrossValidated | None:
    """Of one fold, of one participant's folds, or of all. None if they ranked no trial."""
    sizes = sorted({size for fold in folds for size in fold.counter.by_repetitions})
    if not sizes:
        return None

    def over(measure: _Measure) -> _Group | None:
        return _Group.of(folds, measure, across=design.across)

    def shares(names: Sequence[str], measure: Callable[[HeldOut, str], Estimate | None]) -> dict[str, Any]:
        groups = {name: group for name in names if (group := over(lambda fold: measure(fold, name)))}  # noqa: B023
        intervals = {f"{name}_interval": group.interval for name, group in groups.items()}
        return {name: group.mean.value for name, group in groups.items()} | intervals

    test = over(lambda fold: fold.tested(design.tested))
    testable = test is not None and any(fold.testable for fold in folds if fold.counter.shown)

    def rate(size: int) -> TestedRate:
        group = over(lambda fold: fold.share("top1") if size == 1 else fold.tested("top1", size))
        assert group is not None
        judged = test if size == 1 else group
        return TestedRate(
            repetitions=size,
            answers=group.mean.answers,
            participants=len(group.people),
            p_value=judged.mean.p_value if judged and testable else 1.0,
            **shares(("top1", "top5"), lambda fold, name: fold.share(name, size)),
        )

    every = list(map(rate, sizes))
    rates = tuple(one for one in every if 2 * one.participants > every[0].participants)
    fields = conditions.to_dict() | rates[0].to_dict() | chance_fields(design.candidates)
    fields |= shares(("top1_with_refused",), HeldOut.share)
    if design.classes:
        fields |= shares(("auc", "balanced_accuracy", "commonest_share"), HeldOut.of_classes)
        fields.pop("commonest_share_interval", None)
    if test is not None and testable:
        fields |= {"tested": design.tested, "at_chance": test.mean.p_value > SIGNIFICANT}
        fields |= {"p_value_across_participants": test.t_test()} if len(test.people) > 1 else {}
    refused = sum(fold.counter.refused for fold in folds)
    return CrossValidated(**fields, refused=refused, folds=len(folds), by_repetitions=rates)


def pooled(estimates: Sequence[Estimate], weights: Sequence[float], *, dependent: bool) -> Estimate:
    """Their weighted mean. If they are `dependent`, its variance is doubled, and so is that of its null values."""
    shares = np.array(weights) / sum(weights)
    inflation = SHARED_TRAINING_VARIANCE if dependent and len(estimates) > 1 else 1.0
    null = None
    if nulls := [one.null for one in estimates if one.null is not None]:
        # All folds draw their relabellings from one seed, so they are paired afresh.
        null = shares @ np.random.default_rng(0).permuted(np.array(nulls), axis=1)
        null = null.mean() + np.sqrt(inflation) * (null - null.mean())
    value = float(np.clip(shares @ [one.value for one in estimates], 0, 1))
    worth = 1 / float(inflation * shares**2 @ [1 / one.worth for one in estimates])
    return Estimate(value, sum(one.answers for one in estimates), worth, null)


@dataclass(frozen=True)
class _Group:
    """One figure of each of the `people`, and their `mean`, in which all count alike."""

    people: list[Estimate]
    mean: Estimate
    across: bool

    @classmethod
    def of(cls, folds: Sequence[HeldOut], measure: _Measure, *, across: bool) -> "_Group | None":
        each: dict[str, list[Estimate]] = {}
        for fold in folds:
            if (estimate := measure(fold)) is not None:
                each.setdefault(fold.participant, []).append(estimate)
        people = [pooled(own, [one.answers for one in own], dependent=True) for own in each.values()]
        return cls(people, pooled(people, [1] * len(people), dependent=across), across) if people else None

    @property
    def interval(self) -> Interval:
        """Student's interval over participants. A few may agree by luck, so it is never narrower than their trials'."""
        value = self.mean.value
        low, high = wilson(value, self.mean.worth)
        if len(self.people) < 2:
            return low, high
        half = float(stats.t.ppf(0.975, len(self.people) - 1)) * self._error([one.value for one in self.people])
        return max(min(low, value - half), 0.0), min(max(high, value + half), 1.0)

    def t_test(self) -> float:
        """Of each participant's lead over their own relabellings. Its error is no smaller than that of their trials."""
        assert self.mean.null is not None
        leads = [one.value - float(one.null.mean()) for one in self.people if one.null is not None]
        t = np.mean(leads) / max(self._error(leads), self.mean.null.std(), np.finfo(float).eps)
        return max(float(stats.t.sf(t, len(leads) - 1)), self.mean.p_value)

    def _error(self, values: Sequence[float]) -> float:
        return float(np.sqrt((SHARED_TRAINING_VARIANCE if self.across else 1.0) * np.var(values, ddof=1) / len(values)))

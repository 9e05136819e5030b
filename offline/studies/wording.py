"""A study's results in words."""

from collections.abc import Iterator

from offline.studies.procedure import HEADLINE
from offline.studies.results import Results
from realtime.scoring.group import CrossValidated
from realtime.scoring.wording import accuracy_lines, percent


def result_lines(results: Results) -> Iterator[str]:
    headline = results.headline
    yield design_in_words(results)
    of_all = [rate for rate in headline.by_repetitions if rate.participants == headline.participants]
    yield from accuracy_lines(headline, of_all)
    yield from filter(None, [group_in_words(results)])
    yield "Single trials, by method:"
    yield from (f"  {method}: {_briefly(one)}" for method, one in results.group.items())
    if headline.participants > 1:
        yield "Single trials, by participant:"
        yield from (f"  {name}: {_briefly(own[HEADLINE])}" for name, own in results.participants.items())


def design_in_words(results: Results) -> str:
    people, folds = results.headline.participants, len(results.folds)
    who = f"Mean of {people} participants" if people > 1 else "One participant"
    return f"{who}, in {folds} folds by {results.plan.scheme.removesuffix('s')}, with the method {HEADLINE}."


def group_in_words(results: Results) -> str | None:
    """The permutation test says little about people who were not recorded."""
    if (p_value := results.headline.p_value_across_participants) is None:
        return None
    above = sum(own[HEADLINE].at_chance is False for own in results.participants.values())
    return (
        f"The permutations ask whether any participant beats chance, and {above} of {len(results.participants)} "
        f"do so alone. Whether other people would on average: p = {p_value:.3f}, by a t-test across participants."
    )


def _briefly(one: CrossValidated) -> str:
    auc = "" if one.auc is None else f", AUC {one.auc:.3f}"
    return f"top-1 {percent(one.top1, one.top1_interval)} of {one.answers}{auc}, p = {one.p_value:.3f}"

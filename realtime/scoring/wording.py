"""Summaries and evaluations in words."""

from collections.abc import Iterator, Sequence

from realtime.decoding.records import TOP
from realtime.scoring.intervals import Interval, wilson
from realtime.scoring.metrics import hubness_matters
from realtime.scoring.permutation import PERMUTATIONS
from realtime.scoring.summaries import Batch, EarlyRate, Evaluation, Headline, Person, Rate, Revised, Singly, Summary

SIMULATED_NOTE = "Simulated accuracy shows that the plumbing works, and nothing more."
MODEL_AT_CHANCE = (
    "This model was no better than chance in validation, so none of its answers is confident or settles. "
    "Check that the stimulus table fits the markers and that the electrodes have contact, or train on more trials."
)
_FEWEST_FOR_BITS = 20
_TESTED = {"auc": "the AUC", "balanced_accuracy": "balanced accuracy", "top1": "top-1"}


def summary_lines(summary: Summary) -> Iterator[str]:
    if not summary.counts and (summary.usable or summary.reasons):
        yield usable_in_words(summary.usable)
    yield from _count_lines(summary.counts, summary.reasons)
    if latency := summary.latency_ms:
        yield f"Latency on {str(summary.device).upper()}: median {latency.p50:.1f} ms, p99 {latency.p99:.1f} ms."
    yield from person_lines(summary.person)
    if accuracy := summary.accuracy:
        yield from accuracy_lines(accuracy, accuracy.accumulated, accuracy.revised, accuracy.early)
    if summary.recorded_s is not None:
        resumed = summary.recording not in (None, "recording.xdf")
        yield f"Recorded {summary.recorded_s:.1f} s of EEG{' since the session was resumed' * resumed}."
    yield from summary.notes
    if summary.incomplete:
        yield "THE SESSION IS INCOMPLETE."
        yield from (f"  {lack}" for lack in summary.incomplete)


def evaluation_lines(evaluation: Evaluation) -> Iterator[str]:
    yield from _count_lines(evaluation.counts, evaluation.reasons)
    yield from person_lines(evaluation.person)
    yield from accuracy_lines(evaluation, evaluation.by_repetitions, early=evaluation.early)
    for subject, shares in evaluation.subjects.items():
        rates = (
            f"top-1 {percent(shares.top1, shares.top1_interval)}, top-5 {percent(shares.top5, shares.top5_interval)}"
        )
        yield f"  subject {subject}, all repetitions: {rates} of {evaluation.batch.answers}"
    if evaluation.calibration_error is not None:
        yield f"Expected calibration error of the single trials' confidence: {evaluation.calibration_error:.3f}."
    if hubness_matters(evaluation.candidates):
        yield _batch_line(evaluation.batch, evaluation.candidates, max(len(evaluation.subjects), 1))
    yield from evaluation.notes


def person_lines(person: Person | None) -> Iterator[str]:
    if person is None:
        return
    facts = [person.delay_in_words()]
    if person.gains is not None:
        low, high = (f"{gain:.2g}" for gain in person.gains)
        facts.append(f"gain {low}" if low == high else f"gains {low} to {high}")
        facts += [f"steps in gain undone: {person.gain_steps}"] * bool(person.gain_steps)
        facts += ["blinks removed"] * bool(person.blink_components)
        facts.append(f"trials rejected above about {person.reject_uv:.0f} µV")
    yield f"Person: {'; '.join(facts)}."
    yield from (f"  {note}" for note in person.notes)


def usable_in_words(usable: dict[str, int]) -> str:
    """Of a session that only records."""
    each = ", ".join(f"{count} {name}" for name, count in usable.items())
    return f"Usable trials: {sum(usable.values())}" + (f" ({each})." if 1 < len(usable) <= TOP else ".")


def accuracy_lines(
    headline: Headline, by_repetitions: Sequence[Rate], revised: Revised | None = None, early: EarlyRate | None = None
) -> Iterator[str]:
    candidates = headline.candidates
    intervals = ", with 95% intervals" * (headline.top1_interval is not None)
    yield f"Accuracy ({headline.in_words()}){intervals}. {chance_in_words(candidates)}"
    for rate in by_repetitions:
        name = "single trials" if rate.repetitions == 1 else f"{rate.repetitions} repetitions"
        yield f"  {name}: {rate_in_words(rate, candidates)}"
        if rate.repetitions == headline.repetitions:
            details = (classes_in_words(headline, candidates), refused_in_words(headline), verdict_in_words(headline))
            yield from (f"    {detail}" for detail in details if detail)
    if early is not None:
        auc = "" if early.auc is None else f", {_auc(early.auc, early.auc_interval)}"
        yield f"  early answers, at {early.after_ms:g} ms: {rate_in_words(early, candidates)}{auc}"
    if revised is not None and revised.answers > TOP:
        yield f"  revised, {_median(revised.median_repetitions)}: {rate_in_words(revised, candidates)}"
    if headline.eeg == "simulated":
        yield SIMULATED_NOTE


def headline_in_words(headline: Headline, since: str = "") -> str:
    """Single trials in one line. `since` says which, if not all."""
    rate, chance = rate_in_words(headline, headline.candidates), chance_in_words(headline.candidates)
    return f"Single trials{since} ({headline.in_words()}): {rate}. {chance}"


def percent(share: float, interval: Interval | None) -> str:
    return f"{share:.1%}" + ("" if interval is None else f" ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})")


def chance_in_words(candidates: int) -> str:
    return (
        f"Chance is {_chance(1, candidates)}" + f", or {_chance(TOP, candidates)} for top-5" * (candidates > TOP) + "."
    )


def rate_in_words(rate: Rate | Revised | EarlyRate, candidates: int) -> str:
    top5 = f", top-5 {percent(rate.top5, rate.top5_interval)}" if candidates > TOP else ""
    bits = rate.bits_per_minute if isinstance(rate, Rate) and rate.answers >= _FEWEST_FOR_BITS else None
    shares = f"top-1 {percent(rate.top1, rate.top1_interval)}{top5} of {rate.answers}"
    return shares if bits is None else f"{shares}, {bits:.1f} bits/min"


def recall_in_words(recall: dict[int, float], answers: int, candidates: int) -> str:
    return ", ".join(f"@{k} {percent(share, wilson(share, answers))}" for k, share in recall.items() if k < candidates)


def classes_in_words(figures: Singly, candidates: int) -> str | None:
    """AUC and balanced accuracy, where they apply."""
    if figures.auc is None:
        return None
    words = f"{_auc(figures.auc, figures.auc_interval)}, where chance is 0.5"
    if figures.balanced_accuracy is not None:
        words += f"; balanced accuracy {percent(figures.balanced_accuracy, figures.balanced_accuracy_interval)}"
    if (share := figures.commonest_share) is not None and share > 1.2 / candidates:
        words += f". Always naming the commonest picture would give {share:.1%}"
    return f"{words}."


def refused_in_words(headline: Headline) -> str | None:
    if headline.refused is None or headline.top1_with_refused is None:
        return None
    if not headline.refused:
        return "No trial was refused."
    share = percent(headline.top1_with_refused, headline.top1_with_refused_interval)
    return f"With the {headline.refused} refused counted as wrong: {share} of {headline.answers + headline.refused}."


def verdict_in_words(figures: Singly) -> str | None:
    if figures.p_value is None:
        return None
    if figures.tested is None:
        return "No test against chance: the picture changed too seldom within a run."
    verdict = "NOT SHOWN TO BEAT CHANCE" if figures.at_chance else "Above chance"
    return f"{verdict}: p = {figures.p_value:.3f} for {_TESTED[figures.tested]}, by {PERMUTATIONS} permutations."


def _count_lines(counts: dict[str, int], reasons: dict[str, int]) -> Iterator[str]:
    if counts:
        yield "Trials: " + ", ".join(f"{count} {status}" for status, count in counts.items()) + "."
    yield from (f"  {count} refused: {reason}" for reason, count in reasons.items())


def _batch_line(batch: Batch, candidates: int, people: int) -> str:
    recall = recall_in_words(batch.recall, people * batch.answers, candidates)
    return (
        f"One batch of {batch.answers} stimuli, {_median(batch.median_repetitions)}: "
        f"recall {recall}; hubness (skew of N_5) {batch.hubness_skew:.2f}."
    )


def _median(repetitions: float) -> str:
    return f"median of {repetitions:g} repetition{'s' * (repetitions != 1)}"


def _chance(best: int, candidates: int) -> str:
    return f"{100 * best / candidates:.3g}%"


def _auc(auc: float, interval: Interval | None) -> str:
    return f"AUC {auc:.3f}" + ("" if interval is None else " ({:.3f} to {:.3f})".format(*interval))

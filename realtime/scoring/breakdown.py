"""A session's single trials taken apart: by when they came, and by which picture was taken for which."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from realtime.decoding.records import Trial
from realtime.epochs.outcomes import Status
from realtime.scoring.accuracy import AccuracyCounter
from realtime.scoring.intervals import Interval, wilson

_MOST_STRETCHES, _SHORTEST_STRETCH = 12, 40


class Stretch(NamedTuple):
    """Consecutive trials. With no `answers` it has no `accuracy`."""

    first: int
    last: int
    answers: int
    refused: int
    accuracy: float | None
    interval: Interval | None


class Confusion(NamedTuple):
    """Of the `trials` that showed one picture, so many got this `answer`. Chance would give `expected`."""

    shown: str
    answer: str
    answers: int
    trials: int
    expected: float


@dataclass(frozen=True)
class Agreement:
    """Of the `pairs` of trials that showed one picture, the `share` that got one answer, right or wrong."""

    pairs: int
    share: float
    chance: float


def stretches(trials: Sequence[Trial], candidates: int, truth: Mapping[str, str]) -> list[Stretch]:
    """Single-trial top-1 in equal parts of the session."""
    counted = [t for t in trials if t.marker in truth and (t.answer or t.status is not Status.CALIBRATION)]
    parts, found = min(max(len(counted) // _SHORTEST_STRETCH, 1), _MOST_STRETCHES, len(counted)), []
    for number in range(parts):
        part = counted[number * len(counted) // parts : (number + 1) * len(counted) // parts]
        counter = AccuracyCounter(candidates, truth)
        for trial in part:
            counter.add(trial)
        share = counter.single.shares[0] if (answers := counter.single.answers) else None
        interval = None if share is None else wilson(share, answers)
        found.append(Stretch(part[0].number, part[-1].number, answers, counter.refused, share, interval))
    return found


def confusions(trials: Sequence[Trial], truth: Mapping[str, str]) -> list[Confusion]:
    """Every pair of a picture and an answer that occurred, the furthest beyond chance first."""
    pairs = [(truth[t.marker], t.answer.top[0]) for t in trials if t.answer is not None and t.marker in truth]
    shown, given = (Counter(pair[side] for pair in pairs) for side in (0, 1))
    found = [
        Confusion(picture, answer, count, shown[picture], shown[picture] * given[answer] / len(pairs))
        for (picture, answer), count in Counter(pairs).items()
    ]
    return sorted(found, key=lambda one: (one.expected - one.answers, one.shown, one.answer))


def agreement(found: Sequence[Confusion]) -> Agreement:
    given = Counter[str]()
    for one in found:
        given[one.answer] += one.answers
    pairs = sum(count * (count - 1) // 2 for count in {one.shown: one.trials for one in found}.values())
    alike = sum(one.answers * (one.answers - 1) // 2 for one in found)
    chance = sum((count / given.total()) ** 2 for count in given.values())
    return Agreement(pairs, alike / max(pairs, 1), chance)

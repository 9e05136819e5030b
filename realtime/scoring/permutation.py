"""A permutation test for trials that are not independent.

Neighbouring trials share EEG where their epochs overlap, and slow drift where they do not. Runs differ in their
signal, and may differ in what they show. So labels stay in their run, and move in blocks: a block spans the overlap
on average. The blocks are shuffled, and each run is then rotated. Neither step splits a stretch of one label: that
would blur it against the drift, and so make the true order stand out.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from realtime.epochs.spec import MAX_WINDOW_S

PERMUTATIONS = 999
SIGNIFICANT = 0.05
_FEWEST_BLOCKS = 6
_ROUNDING = 1e-9
_SHORTEST_REST_S = 10.0
_REST_INTERVALS = 5


def runs_of(onsets_s: np.ndarray, recordings: np.ndarray) -> np.ndarray:
    """Numbers the trials' runs. One ends with its recording, or at a rest."""
    steps_s = np.diff(onsets_s, prepend=onsets_s[:1])
    rest_s = max(_SHORTEST_REST_S, _REST_INTERVALS * float(np.median(steps_s)))
    return np.cumsum((steps_s < 0) | (steps_s > rest_s) | (np.diff(recordings, prepend=recordings[:1]) != 0))


def overlap_of(onsets_s: np.ndarray) -> float:
    """How many trials the longest possible epoch spans."""
    steps_s = np.diff(onsets_s)
    return max(MAX_WINDOW_S / float(np.median(steps_s[steps_s > 0])), 1.0) if (steps_s > 0).any() else 1.0


def orders(labels: np.ndarray, runs: np.ndarray, overlap: float, count: int = PERMUTATIONS) -> Iterator[np.ndarray]:
    """Each gives a relabelling, `labels[order]`. A run's trials must be together and in order. It is seeded."""
    rng, places = np.random.default_rng(0), np.arange(len(labels))
    opens = np.append(True, runs[1:] != runs[:-1])
    run, firsts = np.cumsum(opens) - 1, np.flatnonzero(opens)
    lengths = np.diff(firsts, append=len(labels))
    begins = opens | np.append(True, labels[1:] != labels[:-1])
    changes, stretches = np.flatnonzero(begins), np.bincount(run[begins])
    blocks = np.maximum(lengths / overlap, _FEWEST_BLOCKS)
    odds = np.where(opens[changes], 1.0, (blocks / stretches)[run[changes]])
    first, length = firsts[run], lengths[run]
    for _ in range(count):
        cuts = changes[rng.random(len(changes)) < odds]
        shuffled = np.argsort(run[cuts] + rng.random(len(cuts)))
        sizes = np.diff(cuts, append=len(labels))[shuffled]
        order = places + np.repeat(cuts[shuffled] - sizes.cumsum() + sizes, sizes)
        turns = np.flatnonzero(begins[order])[stretches.cumsum() - 1 - rng.integers(stretches)] - firsts
        yield order[first + (places - first + turns[run]) % length]


def tested(
    name: str, statistic: Callable[[np.ndarray], float], labels: np.ndarray, runs: np.ndarray, overlap: float
) -> dict[str, Any]:
    """The test's fields of `summaries.Singly`: p is the share of orders that do as well as the true one, itself too.

    There is no test if the true labels come back so often that even perfect answers would not pass.
    """
    observed, same, as_good = statistic(labels), 1, 1
    for order in orders(labels, runs, overlap):
        same += np.array_equal(moved := labels[order], labels)
        as_good += bool(statistic(moved) >= observed * (1 - _ROUNDING))
    if same / (1 + PERMUTATIONS) > SIGNIFICANT:
        return {"p_value": 1.0}
    p = as_good / (1 + PERMUTATIONS)
    return {"p_value": p, "tested": name, "at_chance": p > SIGNIFICANT}

"""95 % intervals of accuracies."""

from math import sqrt

Interval = tuple[float, float]

_Z = 1.959963984540054


def wilson(share: float, count: float) -> Interval:
    """Wilson's score interval of a `share` of so many independent answers. The count need not be whole."""
    prior = _Z**2 / count
    centre, half = share + prior / 2, sqrt(prior * share * (1 - share) + prior**2 / 4)
    return min(max((centre - half) / (1 + prior), 0.0), share), max(min((centre + half) / (1 + prior), 1.0), share)

"""The probability that an answer is right, and when more repetitions would not change it."""

import numpy as np

from realtime.calibration.settings import ConfidenceSettings

_OUTSIDE_PRIOR = 0.02
_FEWEST_TO_SETTLE = 2
_LEAST_PERSISTENCE = 0.02
# Of the way from a guess to certainty.
_SETTLING_SHARE = 0.2


def for_person(settings: ConfidenceSettings, strength: float) -> ConfidenceSettings:
    """The settings of a person whose response is `strength` times that of the people in validation."""
    sharpness, persistence = _at_strength(settings, strength)
    return settings.model_copy(update={"sharpness": float(sharpness), "persistence": float(persistence)})


def _at_strength(settings: ConfidenceSettings, strengths: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """Sharpness and persistence. The error that repeats is part of the response, and is small where that is weak."""
    sharpness = settings.sharpness * np.power(strengths, settings.power)
    return sharpness, np.clip(settings.persistence * np.asarray(strengths), _LEAST_PERSISTENCE, 1)


def logits(
    evidence: np.ndarray, counts: np.ndarray, settings: ConfidenceSettings, strengths: np.ndarray | float = 1.0
) -> np.ndarray:
    """(rows × C + 1) log-odds from each row's standardised scores, which average `counts` repetitions.

    The shown picture's score is raised by `signal`. Of the variance around that, the share `persistence` is
    the same on every repetition and the rest averages out. The last column is the case that no candidate
    drove the trials: a picture outside the gallery, or no response at all.

    `strengths` says for each row how strongly its person responds, if `settings` are not already that person's.
    """
    sharpness, persistence = _at_strength(settings, strengths)
    scale = (sharpness / (persistence + (1 - persistence) / counts))[:, None]
    outside = scale * settings.signal / 2 + np.log(evidence.shape[1] * _OUTSIDE_PRIOR / (1 - _OUTSIDE_PRIOR))
    return np.hstack([scale * evidence, outside])


def probabilities(evidence: np.ndarray, count: int, settings: ConfidenceSettings) -> np.ndarray:
    """For one row. They sum to 1 less the probability that the picture is none of the candidates."""
    row = logits(evidence[None].astype(np.float64), np.array([count]), settings)[0]
    odds = np.exp(row - row.max())
    return odds[:-1] / odds.sum()


def is_beyond_guessing(confidence: float, candidates: int) -> bool:
    """No answer settles below this. A model that knows nothing can still make the same error on every repetition."""
    return confidence >= _SETTLING_SHARE + (1 - _SETTLING_SHARE) / candidates


def is_settled(best: float, second: float, count: int, settings: ConfidenceSettings) -> bool:
    """A sequential probability ratio test on the two best mean scores: their summed gap must pass a bound.

    The best score must also be high enough to be a response to a picture. Otherwise noise would settle in time.
    """
    variance = 1 - min(settings.persistence, 0.9)
    responds = best > settings.signal / 2 + 2 * np.sqrt(variance / count)
    return bool(count >= _FEWEST_TO_SETTLE and responds and count * (best - second) > variance)

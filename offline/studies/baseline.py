"""The linear baseline: shrinkage LDA on the same trials, with no fit to the person and no calibration."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.covariance import ledoit_wolf
from sklearn.linear_model import RidgeCV

from offline.datasets.trials import Trials
from offline.linear.targets import Targets
from offline.networks.scaling import CLIP_SD, robust_spread
from realtime.decoding.inputs import Finished
from realtime.decoding.intake import Intake
from realtime.decoding.records import TOP, Answer, Group, Trial
from realtime.decoding.repetitions import Repetitions
from realtime.epochs.outcomes import Refusal
from realtime.epochs.spec import EpochSpec
from realtime.matrices import top_indices
from realtime.models.gallery import Gallery
from realtime.replay.sources import Source, inputs_of

FEWEST_PER_CANDIDATE = 5
_BIN_S = 0.025
_MOST_VALUES = 2000
_RIDGES = np.logspace(-2, 5, 15)


@dataclass(frozen=True)
class Features:
    """Epochs are scaled, clipped and averaged in time bins, which begin at the samples `starts`."""

    scale_uv: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, trials: Trials) -> Self:
        (channels, samples), (start_s, end_s) = trials.epochs.shape, trials.spec.window_s
        bins = max(min(round((end_s - start_s) / _BIN_S), _MOST_VALUES // channels, samples), 1)
        return cls(robust_spread(trials.epochs, np.arange(len(trials.run))), np.arange(bins) * samples // bins)

    def __call__(self, epochs: np.ndarray) -> np.ndarray:
        scaled = (epochs / self.scale_uv[:, None]).clip(-CLIP_SD, CLIP_SD)
        means = np.add.reduceat(scaled, self.starts, axis=2) / np.diff(self.starts, append=epochs.shape[2])
        return means.reshape(len(epochs), -1)


@dataclass(frozen=True)
class Lda:
    """`values @ weights + offsets` is each candidate's log likelihood, but for a constant. All are equally likely.

    Where a candidate has too few trials for a mean of its own, all means are `predicted` from the pictures.
    """

    weights: np.ndarray
    offsets: np.ndarray
    predicted: bool

    @classmethod
    def fit(cls, values: np.ndarray, shown: np.ndarray, pictures: np.ndarray) -> Self:
        """`shown` indexes the (candidates × d) embeddings `pictures`."""
        centre = values.mean(axis=0)
        if predicted := bool(np.bincount(shown, minlength=len(pictures)).min() < FEWEST_PER_CANDIDATE):
            targets = Targets.of(pictures).values
            means = RidgeCV(_RIDGES).fit(targets[shown], values).predict(targets).reshape(len(pictures), -1)
        else:
            means = np.array([values[shown == candidate].mean(axis=0) for candidate in range(len(pictures))])
        noise = ledoit_wolf(values - means[shown], assume_centered=True)[0]
        weights = np.linalg.solve(noise, (means - centre).T)
        return cls(weights, -((means + centre).T * weights).sum(axis=0) / 2, predicted)

    def scores(self, values: np.ndarray) -> np.ndarray:
        return values @ self.weights + self.offsets


@dataclass(frozen=True)
class Baseline:
    spec: EpochSpec
    ids: tuple[str, ...]
    features: Features
    lda: Lda

    @classmethod
    def fit(cls, trials: Trials, gallery: Gallery) -> Self:
        shown = np.array([gallery.columns[stimulus.id] for stimulus in trials.stimuli])[trials.stimulus]
        features = Features.of(trials)
        values = np.concatenate([features(part) for part in trials.epochs.parts])
        return cls(trials.spec, gallery.ids, features, Lda.fit(values, shown, gallery.embeddings))

    def decode(self, sources: Sequence[Source], keys: frozenset[str], like: Sequence[Trial]) -> Iterator[Trial]:
        """A record for each of `like`, which a Pipeline made of these sources. What it refused stays refused."""
        intake, repetitions = Intake(self.spec.model_copy(update={"reject_uv": math.inf}), keys), Repetitions()
        outcomes = (one for item in chain(inputs_of(sources, lambda: 0), [Finished()]) for one in intake.push(item))
        for theirs, outcome in zip(like, outcomes, strict=True):
            trial = Trial(theirs.number, theirs.onset_s, theirs.marker, theirs.status, recording=theirs.recording)
            if theirs.answer is None:
                yield replace(trial, reason=theirs.reason)
            elif isinstance(outcome, Refusal):  # only an epoch that the Pipeline moved by the delay was whole
                yield replace(trial, status=outcome.status, reason=outcome.reason)
            else:
                yield answered(trial, self.lda.scores(self.features(outcome.data[None]))[0], self.ids, repetitions)


def answered(trial: Trial, scores: np.ndarray, ids: Sequence[str], repetitions: Repetitions) -> Trial:
    """With its answers from these log likelihoods of the candidates `ids`, alone and with its `repetitions`."""

    def answer(mean: np.ndarray, count: int) -> Answer:
        best = top_indices(mean, TOP)
        top, chances = tuple(ids[index] for index in best), softmax(count * mean)[best]
        return Answer(top, tuple(mean[best].tolist()), tuple(chances.tolist()), False, count)

    means = repetitions.add(trial.marker, scores)
    groups = tuple(Group(size, answer(mean, size).top) for size, mean in means.groups.items())
    return replace(trial, answer=answer(scores, 1), accumulated=answer(means.mean, means.count), groups=groups)

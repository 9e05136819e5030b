"""The closed-form model, its validation, and which trials reach it."""

from pathlib import Path

import numpy as np
import pytest

from offline.datasets.recordings import read_trials
from offline.datasets.split import fold_trials, split_trials
from offline.datasets.store import EpochStore
from offline.datasets.trials import Trials
from offline.linear.noise import Regularisation, by_lag
from offline.linear.response import fit_response
from offline.training.validation import HeldOut, pooled_accuracy
from realtime.decoding.inputs import Continue, Pause
from realtime.eeg.rig import Rig
from realtime.epochs.spec import make_spec
from realtime.learning.weighing import Weights, entry, weigh
from realtime.models.model import load_model
from realtime.stimuli.pictures import Candidate
from realtime.stimuli.table import read_stimulus_table
from tests.support.lab import Lab, has_recorded, line_count, listening, until
from tests.support.signals import between, read_lines

RELEASED = Path(__file__).parents[1] / "release" / "version-1"


def test_averaging_over_lags_estimates_a_background_better():
    lags = np.abs(np.arange(30) - np.arange(30)[:, None])
    true = np.kron([[1, 0.5], [0.5, 1]], 0.7**lags)
    noise = np.random.default_rng(0).multivariate_normal(np.zeros(60), true, 40)
    plain = noise.T @ noise / 40
    stationary = by_lag(plain, np.eye(30))
    assert np.linalg.norm(stationary - true) < 0.5 * np.linalg.norm(plain - true)
    assert np.linalg.eigvalsh(stationary)[0] > 0


@pytest.mark.parametrize("channels", [6, 64])
def test_pictures_that_were_never_shown_are_ranked_through_loud_shared_noise(channels):
    rng = np.random.default_rng(0)
    features, shown = rng.normal(size=(120, 4)) / 2, np.r_[rng.integers(100, size=600), np.arange(100, 120).repeat(5)]
    waves = rng.normal(size=(4, channels, 1)) * np.sin(np.outer(np.arange(1, 5), np.arange(20)) / 4)[:, None]
    noise = rng.normal(size=(700, channels, 20)) + 8 * rng.normal(size=(700, 1, 20))
    epochs = (np.tensordot(features[shown], waves, 1) + noise).astype(np.float32)
    model = fit_response(epochs[:600], features[shown[:600]], Regularisation(shrinkage=0.005), 16)
    assert (model.scores(epochs[600:], features[100:]).argmax(axis=1) == shown[600:] - 100).mean() > 0.8
    assert model.encode(epochs[600:]).shape == (100, 16)


def test_the_test_against_chance_keeps_its_level_with_unequal_classes():
    rng, truth = np.random.default_rng(0), (np.arange(120) % 6 == 0).astype(int)

    def p_value(signal):
        eeg = rng.normal(size=(120, 8)) + 3 + signal * np.eye(8)[truth]
        return pooled_accuracy([HeldOut(eeg, np.eye(8)[:2], truth)]).p_value

    assert np.mean([p_value(0) < 0.1 for _ in range(400)]) == pytest.approx(0.1, abs=0.04)
    assert p_value(1) < 0.001


@pytest.mark.parametrize("pictures", [4, 100])
def test_folds_validate_on_every_trial_once_and_keep_it_from_training(pictures):
    spec, rows = make_spec(("O1",), (0, 0.6), (1, 20), None), np.arange(1000)
    stimuli = [Candidate(str(number), ()) for number in range(pictures)]
    epochs, stimulus = EpochStore([np.zeros((1000, 1, 1))]), rows % pictures
    trials = Trials(spec, epochs, stimulus, 0 * rows, 0.2 * rows, stimuli, (), "simulated")
    folds = fold_trials(trials, split_trials(trials, 0), 0)
    validated = np.concatenate([fold.validation for fold in folds])
    assert len(set(validated)) == len(validated) > 990
    for fold in folds:
        if pictures == 100:
            assert set(stimulus[fold.training]).isdisjoint(stimulus[fold.validation])
        else:
            assert 0.2 * np.abs(fold.training[:, None] - fold.validation).min() > 1.1


def test_trials_from_a_pause_do_not_train(make_setup, viewing, demo_table, tmp_path):
    folder = tmp_path / "session"
    with Lab(viewing.stream) as lab, listening(make_setup(), folder) as session:
        lab.connected()
        until(lambda: line_count(folder / "controls.jsonl"))
        for start_s, control in ((0, Pause()), (3, Continue()), (6, None)):
            lab.send(between(viewing, start_s, start_s + 3).replay())
            has_recorded(session, start_s + 3)
            if control is not None:
                count = line_count(folder / "controls.jsonl")
                session.request(control)
                until(lambda count=count: line_count(folder / "controls.jsonl") > count)
    records = read_lines(folder / "trials.jsonl")
    assert sum(record.get("reason") == "paused" for record in records) > 3
    table, spec = read_stimulus_table(demo_table), load_model("demo").manifest.spec
    for data in (folder, folder / "recording.xdf"):
        markers = [list(table.stimuli)[number] for number in read_trials([data], table, Rig(), spec).stimulus]
        assert markers == [record["marker"] for record in records if "top" in record]


def test_nor_do_those_of_a_session_of_format_version_1():
    table = read_stimulus_table(RELEASED / "pictures" / "stimuli.csv")
    trials = read_trials([RELEASED / "live"], table, Rig(), load_model(RELEASED / "model.bicap").manifest.spec)
    records = read_lines(RELEASED / "live" / "trials.jsonl")
    paused = [record["onset"] for record in records if record.get("reason") == "paused"]
    assert len(trials.onset_s) >= sum("top" in record for record in records)
    assert np.abs(trials.onset_s[:, None] - paused).min() > 0.05


def test_the_early_answer_is_weighed_on_folds_with_unequally_many_candidates():
    record = [entry(2.0 * np.eye(count)[:1], 0, np.zeros(count), 1) for count in (20, 19, 20) * 30]
    assert weigh(record, Weights(np.array([1.0]))).sources[0] > 1.5

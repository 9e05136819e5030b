import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import fractional_matrix_power

from benchmarks.embeddings import accuracy
from realtime.calibration import calibrate, calibrate_scores, retrieval_metrics
from realtime.calibration.structural import add_structural_expert
from realtime.calibration.whitening import shrinkage_whitener
from realtime.scoring.metrics import bits_per_minute, calibration_error

METHODS = ("default", "paper", "balanced", "cosine")


def pair(rows=60, candidates=30, width=48, noise=1.5, seed=0):
    rng = np.random.default_rng(seed)
    image, truth = rng.normal(size=(candidates, width)), np.arange(rows) % candidates
    return image[truth] + noise * rng.normal(size=(rows, width)), image, truth


@pytest.mark.parametrize("rows", [5, 40])
def test_thin_whitening_equals_the_dense_formula(rows):
    window = np.random.default_rng(0).normal(size=(rows, 16)) * np.arange(1, 17)
    covariance = np.cov(window.T)
    shrunk = 0.4 * covariance + 0.6 * np.trace(covariance) / 16 * np.eye(16)
    dense, thin = (
        (window - window.mean(axis=0)) @ fractional_matrix_power(shrunk, -0.5),
        shrinkage_whitener(window, 0.6)(window),
    )
    np.testing.assert_allclose(thin / np.linalg.norm(thin), dense / np.linalg.norm(dense), atol=1e-9)


def test_the_structural_expert_rewards_mutual_pairs_and_penalises_hubs():
    similarity = np.eye(40) + np.random.default_rng(0).normal(0, 0.01, (40, 40))
    similarity[:30, 39] += 0.5
    similarity[30:33, 39] = 0.0
    similarity[33:39, 39] = -1.0
    scores = similarity.copy()
    add_structural_expert(scores, similarity, beta=1.0)
    np.testing.assert_allclose(np.diag(scores - similarity), 0.25 * similarity.std())
    np.testing.assert_allclose((scores - similarity)[30:33, 39], -0.5 * similarity.std())


@pytest.mark.parametrize("method", METHODS)
def test_with_a_window_each_later_row_is_scored_alone(method):
    eeg, image, _ = pair()
    whole = calibrate(eeg, image, method=method, calibration_trials=20)
    alone = calibrate(np.vstack([eeg[:20], eeg[-1:]]), image, method=method, calibration_trials=20)
    np.testing.assert_allclose(alone[-1], whole[-1], atol=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_the_order_of_candidates_says_nothing(method):
    eeg, image, _ = pair()
    order = np.random.default_rng(1).permutation(len(image))
    np.testing.assert_allclose(
        calibrate(eeg, image[order], method=method), calibrate(eeg, image, method=method)[:, order], atol=2e-3
    )


@pytest.mark.parametrize("candidates", [2, 3, 30])
def test_an_offset_that_defeats_cosine_is_removed(candidates):
    eeg, image, truth = pair(200, candidates)
    eeg += 3 * image[0]
    assert accuracy(calibrate(eeg, image, method="cosine"), truth)[0] < 55
    assert accuracy(calibrate(eeg, image, calibration_trials=50), truth)[0] > 80
    assert accuracy(calibrate_scores(eeg @ image.T, calibration_trials=50), truth)[0] > 80


@settings(max_examples=150)
@given(
    st.sampled_from(METHODS),
    st.tuples(st.integers(1, 12), st.integers(2, 12), st.integers(1, 6)),
    st.sampled_from(["zeros", "constant", "ties", "twins", "huge", "tiny"]),
    st.sampled_from([None, 1, 2]),
)
def test_degenerate_input_gives_finite_scores(method, shape, kind, window):
    eeg, image, _ = pair(*shape)
    eeg, image = {
        "zeros": (0 * eeg, 0 * image),
        "constant": (np.ones_like(eeg), image),
        "ties": (np.sign(eeg), np.sign(image)),
        "twins": (eeg, np.ones_like(image)),
        "huge": (1e150 * eeg, image),
        "tiny": (1e-150 * eeg, image),
    }[kind]
    options = {"method": method, "calibration_trials": window and min(window, len(eeg))}
    assert np.isfinite(calibrate(eeg, image, **options)).all()
    assert np.isfinite(calibrate_scores(eeg @ image.T, **options)).all()


@pytest.mark.parametrize(
    ("eeg", "options", "message"),
    [
        ([[1, 2], [np.nan, 0]], {}, "NaN or infinite values in rows 1"),
        ([[1, 2, 3]], {}, "widths must be equal"),
        ([1, 2], {}, "must be a matrix"),
        ([["a", "b"]], {}, "real numbers"),
        ([[1, 2]], {"calibration_trials": 2}, "from 1 to the 1 rows"),
        ([[1, 2]], {"method": "best"}, "no method 'best'"),
        ([[1, 2]], {"without": ["saw"]}, "Only the paper method"),
    ],
)
def test_bad_input_is_named(eeg, options, message):
    with pytest.raises(ValueError, match=message):
        calibrate(eeg, np.eye(2), **options)


def test_metrics_by_hand():
    metrics = retrieval_metrics([[3, 2, 1], [3, 2, 1], [1, 1, 0]], [0, 1, 1], k=1)
    assert metrics.recall[1] == pytest.approx(1 / 3)
    assert metrics.recall[2] == 1
    np.testing.assert_array_equal(metrics.occurrences, [3, 1, 0])
    np.testing.assert_array_equal(metrics.class_recall, [1, 0, np.nan])
    assert calibration_error(np.array([0.9, 0.9, 0.2, 0.2]), np.array([1, 0, 0, 0])) == pytest.approx(0.3)
    assert bits_per_minute(1.0, 8, 30) == 6
    assert bits_per_minute(0.5, 2, 1) == 0


@pytest.mark.parametrize("hubs", [1, 10])
@pytest.mark.parametrize("window", [None, 50])
def test_hubs_of_any_strength_are_removed(hubs, window):
    scores = 4 * np.eye(100) + np.random.default_rng(0).normal(size=(100, 100))
    clean = accuracy(calibrate_scores(scores, calibration_trials=window))[0]
    for strength in (4, 10, 100):
        hubbed = scores + strength * (np.arange(100) < hubs)
        assert accuracy(calibrate_scores(hubbed, calibration_trials=window))[0] > clean - 5 > 60

"""The plain core, with the real ONNX encoder."""

import csv
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from realtime.decoding.records import Revision, Trial
from realtime.eeg.stream import Marker
from realtime.epochs.outcomes import Epoch, Status
from tests.support.signals import chunked, decoded, first_trials, outcomes, rankings


@pytest.fixture(scope="module")
def setup(make_setup):
    return make_setup()


@pytest.fixture(scope="module")
def expected(setup, viewing):
    return decoded(setup, viewing)


def test_the_window_comes_first_and_holds_no_artifact(expected):
    ranked = [trial.status for trial in expected if trial.answer is not None]
    assert [trial.number for trial in expected] == list(range(1, 121))
    assert ranked == [Status.CALIBRATION] * 50 + [Status.DECODED] * (len(ranked) - 50)
    assert len(ranked) > 110  # so a refit has taken effect


@settings(max_examples=8)
@given(sizes=st.lists(st.integers(5, 4000), min_size=1, max_size=4), delay_s=st.floats(-3, 3))
def test_neither_chunking_nor_a_background_refit_changes_a_record(setup, viewing, expected, sizes, delay_s):
    with ThreadPoolExecutor(1) as pool:
        assert (
            decoded(setup, viewing, chunked(viewing, sizes, delay_s), lambda job: pool.submit(job).result) == expected
        )


@settings(max_examples=4)
@given(seed=st.integers(0, 99))
def test_shuffled_or_repeated_markers_change_no_single_trial_answer(setup, viewing, expected, seed):
    texts = np.random.default_rng(seed).choice([marker.text for marker in viewing.markers[: 3 + seed]], 120)
    markers = tuple(Marker(marker.time_s, str(text)) for marker, text in zip(viewing.markers, texts, strict=True))
    assert [t.answer for t in decoded(setup, replace(viewing, markers=markers))] == [t.answer for t in expected]


def test_swapped_labels_change_no_record(make_setup, demo_table, viewing, expected):
    header, *rows = csv.reader(demo_table.read_text().splitlines())
    swapped = [[row[0], *other[1:]] for row, other in zip(rows, reversed(rows), strict=True)]
    with demo_table.with_name("swapped.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, *swapped])
    assert decoded(make_setup(demo_table.with_name("swapped.csv")), viewing) == expected


def test_freeze_keeps_the_first_fit(make_setup, viewing, expected):
    frozen = decoded(make_setup(freeze=True), viewing)
    assert rankings(frozen[:110]) == rankings(expected[:110])
    assert frozen[-1].answer.scores != expected[-1].answer.scores


def test_a_window_that_never_fills_is_scored_at_the_end(setup, viewing):
    trials = decoded(setup, first_trials(viewing, 3))
    assert [(trial.status, len(trial.answer.top)) for trial in trials] == [(Status.CALIBRATION, 5)] * 3


def test_the_limit_counts_ranked_trials(make_setup, viewing):
    assert sum(trial.answer is not None for trial in decoded(make_setup(limit=60), viewing)) == 60


def test_records_survive_json(expected):
    for trial in expected:
        assert Trial.from_json(trial.to_json()).to_json() == trial.to_json()
    revision = Revision(25, 3, "7", 2, ("a", "b"), (1.5, 0.5))
    assert Revision.from_json(revision.to_json()) == revision
    assert "status" not in revision.to_json()


def test_refinement_revises_what_the_batch_ranks_otherwise(setup, viewing):
    decoder, refiner = setup.decoder(), setup.refiner()
    found = [outcome for outcome in outcomes(setup.model.manifest.spec, viewing) if isinstance(outcome, Epoch)]
    results = [result for outcome in found for result in decoder.push(outcome)]
    revisions = [revision for result in results for revision in refiner.add(result)] + refiner.refine()
    final = {result.trial.number: result.trial.answer.top[0] for result in results} | {
        r.trial: r.top[0] for r in revisions
    }
    batch = setup.calibrator.batch(np.array([result.embedding for result in results]), len(results))
    assert revisions
    assert list(final.values()) == [setup.gallery.ids[column] for column in batch.argmax(axis=1)]

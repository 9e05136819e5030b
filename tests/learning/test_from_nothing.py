"""`--learn` with no model, through the Pipeline, on simulated EEG."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import bicap as api
from realtime.decoding.inputs import Recalibrate
from realtime.decoding.outputs import Learnt, Result
from realtime.decoding.records import Early, Revision
from realtime.eeg.stream import Marker
from realtime.epochs.outcomes import Status
from realtime.learning import fitting
from realtime.learning.learner import NOTHING_LEARNT
from realtime.learning.weighing import at_latest_scale, entry, first_weights, weigh
from realtime.models.model import load_model
from realtime.stimuli.table import read_stimulus_table
from tests.learning.conftest import on_posterior
from tests.support.signals import chunked, decoded, first_trials, pushed, simulated_viewing, whole


def trials_in(outputs):
    return [output.trial for output in outputs if isinstance(output, Result)]


def records_in(outputs):
    """Trials, early answers and revisions, each kind in its order."""
    return [whole(trials_in(outputs))] + [whole(o for o in outputs if isinstance(o, k)) for k in (Early, Revision)]


def share_right(tops, markers, truth):
    return np.mean([top[0] == truth[marker] for top, marker in zip(tops, markers, strict=True)])


def top1(trials, truth):
    ranked = [trial for trial in trials if trial.answer is not None]
    return share_right([trial.answer.top for trial in ranked], [trial.marker for trial in ranked], truth)


def test_the_first_answer_follows_the_window_and_later_ones_are_right(learnt, from_nothing):
    trials, truth = trials_in(learnt), from_nothing().truth
    window = [trial for trial in trials if trial.status is Status.CALIBRATION]
    assert len(window) == 50
    assert {(trial.answer, trial.reason) for trial in window} == {(None, NOTHING_LEARNT)}
    assert next(trial for trial in trials if trial.answer).onset_s - trials[0].onset_s < 29
    assert top1(trials[-60:], truth) > 0.5
    early = [output for output in learnt if isinstance(output, Early)][-60:]
    assert share_right([one.top for one in early], [one.marker for one in early], truth) > 0.5


def test_neither_chunking_nor_background_fits_change_a_record(learnt, from_nothing, lesson):
    with ThreadPoolExecutor(2) as pool:
        again = pushed(from_nothing(), lesson, chunked(lesson, [7, 900, 130], marker_delay_s=0.3), pool)
    assert records_in(again) == records_in(learnt)


@pytest.mark.parametrize("changed", [56, 75, 99])
def test_a_trials_label_changes_only_later_scores(learnt, from_nothing, lesson, changed):
    short = first_trials(lesson, 135)
    markers = list(short.markers)
    other = next(marker.text for marker in markers if marker.text != markers[changed].text)
    markers[changed] = Marker(markers[changed].time_s, other)
    scores = [
        [output.scores for output in outputs if isinstance(output, Result)][:135]
        for outputs in (learnt, pushed(from_nothing(), replace(short, markers=tuple(markers))))
    ]
    same = [np.array_equal(*pair) for pair in zip(*scores, strict=True)]
    assert scores[0][changed] is not None
    assert all(same[: changed + 1])
    assert not all(same)


def test_shuffled_labels_leave_every_kind_of_answer_at_chance(from_nothing, lesson):
    """A learner that rescored a trial whose label it had seen would get nearly all of these right."""
    setup, right = from_nothing(), {"single": [], "accumulated": [], "revised": [], "early": []}
    for seed in range(3):
        texts = np.random.default_rng(seed).permutation([marker.text for marker in lesson.markers])
        markers = tuple(Marker(marker.time_s, str(text)) for marker, text in zip(lesson.markers, texts, strict=True))
        outputs = pushed(setup, replace(lesson, markers=markers))
        for trial in (trial for trial in trials_in(outputs) if trial.answer):
            right["single"].append(trial.answer.top[0] == setup.truth[trial.marker])
            right["accumulated"].append(trial.accumulated.top[0] == setup.truth[trial.marker])
            assert not trial.accumulated.settled and trial.accumulated.confidence < 0.35
        for kind, name in ((Revision, "revised"), (Early, "early")):
            right[name] += [o.top[0] == setup.truth[o.marker] for o in outputs if isinstance(o, kind)]
    assert all(right.values())
    assert np.mean(right["single"]) < 0.24 and np.mean(right["early"]) < 0.24
    assert np.mean(right["accumulated"]) < 0.4 and np.mean(right["revised"]) < 0.4


def test_a_refused_trial_teaches_nothing(from_nothing, lesson, tmp_path):
    short = first_trials(lesson, 70)
    samples = short.samples.copy()
    samples[round(1000 * short.markers[60].time_s) + 100] = np.nan
    outputs = pushed(from_nothing(), replace(short, samples=samples))
    statuses = [trial.status for trial in trials_in(outputs)]
    assert statuses[60] not in (Status.CALIBRATION, Status.DECODED)
    (tmp_path / "model.bicap").write_bytes([output for output in outputs if isinstance(output, Learnt)][-1].content)
    taught = load_model(tmp_path / "model.bicap").manifest.provenance.training_trials
    assert taught == statuses.count(Status.CALIBRATION) + statuses.count(Status.DECODED)


def test_a_fit_that_fails_costs_no_record(from_nothing, lesson, monkeypatch, caplog):
    run, calls = fitting.Fits.run, []

    def fail_second(self, job):
        calls.append(job)
        if len(calls) == 2:
            raise MemoryError("no room")
        return run(self, job)

    monkeypatch.setattr(fitting.Fits, "run", fail_second)
    trials = decoded(from_nothing(), first_trials(lesson, 120))
    assert [trial.number for trial in trials] == list(range(1, 121))
    assert top1(trials[-30:], from_nothing().truth) > 0.4
    assert "Learning failed, so the last fit stays: no room" in caplog.text


def test_recalibrating_keeps_what_was_learnt_when_the_gain_changes(from_nothing, lesson):
    change_s = lesson.markers[120].time_s
    louder = replace(lesson, samples=lesson.samples * np.where(lesson.stamps_s < change_s, 1, 1.8)[:, None])
    items = list(chunked(louder, [100]))
    items.insert(items.index(lesson.markers[126]), Recalibrate())
    setup = from_nothing(calibration_trials=30)
    later = trials_in(pushed(setup, louder, items))[126:]
    assert Status.CALIBRATION in {trial.status for trial in later}
    assert top1(later, setup.truth) > 0.5


def test_it_ranks_pictures_that_were_never_shown(from_nothing, demo_table):
    """No picture is shown twice, so each right answer is of one that it has not learnt from."""
    setup = from_nothing(demo_table)
    recording = on_posterior(simulated_viewing(demo_table, trials=200))
    assert len({marker.text for marker in recording.markers}) == 200
    ranked = [trial for trial in decoded(setup, recording) if trial.answer]
    assert np.mean([setup.truth[trial.marker] in trial.answer.top for trial in ranked]) > 4 * 5 / 200


def test_the_saved_model_serves_a_later_session_without_labels(learnt, six_pictures, tmp_path):
    (tmp_path / "model.bicap").write_bytes([output for output in learnt if isinstance(output, Learnt)][-1].content)
    later = on_posterior(simulated_viewing(six_pictures, trials=240))
    names, start = [channel.label for channel in later.stream.channels], round(1000 * later.markers[180].time_s) - 900
    pipeline = api.Pipeline(tmp_path / "model.bicap", names, 1000, unit="uV", reference="Fz", calibration_trials=20)
    for marker in later.markers[180:]:
        pipeline.push_marker(marker.text, marker.time_s)
    records = pipeline.push(later.samples[start:], later.stamps_s[start:]) + pipeline.close()
    truth = {marker: stimulus.id for marker, stimulus in read_stimulus_table(six_pictures).stimuli.items()}
    assert top1([record for record in records if hasattr(record, "status")], truth) > 0.5
    assert any(isinstance(record, Early) for record in records)


def test_a_revision_agrees_with_the_scores_that_it_adds_up(learnt):
    pooled = {trial.number: trial.accumulated for trial in trials_in(learnt) if trial.accumulated}
    revisions = [output for output in learnt if isinstance(output, Revision)]
    assert revisions and all(revision.top == pooled[revision.trial].top for revision in revisions)


def test_the_wild_scores_of_the_first_models_do_not_hold_the_weights_down():
    rng, record = np.random.default_rng(0), []
    for number in range(300):
        scores = 100 * rng.normal(size=20) if number < 25 else 2 * rng.normal(size=20) + 4 * (np.arange(20) == 0)
        scores = np.roll(scores, number)
        record.append(entry(np.outer([0, 1, 0], scores), number % 20, scores, 1))
    prior = first_weights(with_model=False)
    assert weigh(record, prior).sources[1] < 0.2 < 0.5 < weigh(at_latest_scale(record), prior).sources[1]

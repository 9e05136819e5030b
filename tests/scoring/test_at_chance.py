"""A model that did not beat chance says so, and is never sure."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bicap as api
from realtime.calibration.confidence import is_beyond_guessing
from realtime.models.model import load_model
from realtime.scoring.wording import MODEL_AT_CHANCE, summary_lines


def assert_never_sure(session, most):
    pooled = [record.accumulated for record in session.records if getattr(record, "accumulated", None)]
    assert max(answer.confidence for answer in (*pooled, *session.early)) < most
    assert session.early and not any(answer.settled for answer in pooled)
    assert MODEL_AT_CHANCE in session.summary.notes


def test_failing_validation_takes_the_confidence_and_leaves_the_ranking(viewing_file, demo_table, tmp_path):
    model = load_model("demo")
    provenance = model.manifest.provenance
    provenance = provenance.model_copy(update={"validation": provenance.validation.model_copy(update={"p_value": 0.3})})
    failed = replace(model, manifest=model.manifest.model_copy(update={"provenance": provenance}))
    (tmp_path / "failed").write_bytes(failed.to_bytes())
    usual, doubted = (api.decode(viewing_file, one, stimuli=demo_table) for one in ("demo", tmp_path / "failed"))
    assert_never_sure(doubted, 0.01)
    np.testing.assert_array_equal(usual.scores, doubted.scores)
    assert not usual.summary.notes


def test_a_guess_never_settles():
    assert not is_beyond_guessing(0.55, 2) and is_beyond_guessing(0.55, 200)


@pytest.mark.parametrize("shuffled", [False, True])
def test_real_eeg_with_and_without_its_labels(public_data, shuffled, tmp_path):
    folder, runs = public_data / "muse-n170", []
    for number in (1, 2):
        frame = pd.read_csv(folder / f"sub-1_run-{number}.csv")
        marked = frame.index[frame.iloc[:, -1] != 0]
        if shuffled:
            frame.iloc[marked, -1] = np.random.default_rng(number).permutation(frame.iloc[marked, -1])
        frame.to_csv(path := tmp_path / f"{number}.csv", index=False)
        runs.append(path)
    table = folder / "stimuli.csv"
    model = api.train(runs, stimuli=table, backbone="timm:resnet18.a1_in1k")
    session = api.decode(folder / "sub-1_run-5.csv", model, stimuli=table)
    accuracy, said = session.summary.accuracy, "\n".join(summary_lines(session.summary))
    assert accuracy.at_chance == shuffled == ("NOT SHOWN TO BEAT CHANCE" in said)
    assert accuracy.auc_interval[0] < accuracy.auc < accuracy.auc_interval[1] and "balanced accuracy" in said
    if shuffled:
        assert_never_sure(session, 0.51)
    else:
        again = api.decode(runs[0], model, stimuli=table).summary
        assert again.trained_on > 150 and "no test" in again.notes[0] and not session.summary.trained_on

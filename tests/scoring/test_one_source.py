"""The summary, `evaluate`, the terminal and `trials.csv` agree."""

import csv
import json
import shutil

import pandas as pd
import pytest

import bicap as api
from realtime.scoring.scoreboard import Scoreboard
from realtime.store.folder import SessionFolder
from realtime.store.ledger import Ledger
from realtime.store.session import SavedSession


@pytest.fixture(scope="module")
def session(viewing_file, demo_table, tmp_path_factory):
    out = tmp_path_factory.mktemp("numbers") / "session"
    return api.decode(viewing_file, "demo", stimuli=demo_table, reject=45, out=out)


def read_table(folder):
    with (folder / "trials.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_evaluate_gives_the_summarys_figures(bicap, session, viewing_file, demo_table):
    flags = (viewing_file, "--model", "demo", "--stimuli", demo_table, "--reject", 45)
    evaluated, summary = json.loads(bicap("evaluate", *flags, "--json").out), session.summary.to_dict()["accuracy"]
    assert evaluated["by_repetitions"] == summary.pop("accumulated")
    summary.pop("revised")
    assert {name: evaluated[name] for name in summary} == summary
    low, high = evaluated["top1_interval"]
    assert 1 / 200 < low < evaluated["top1"] < high and evaluated["p_value"] < 0.01
    said = bicap("evaluate", *flags).out
    assert f"top-1 {summary['top1']:.1%} ({100 * low:.1f} to {100 * high:.1f})" in said
    assert "Chance is 0.5%" in said and f"Above chance: p = {summary['p_value']:.3f}" in said


def test_the_saved_records_give_the_same_figures(session, make_setup):
    setup = make_setup()
    board = Scoreboard(setup.gallery, setup.truth)
    board.simulated = True
    for record in api.open_session(session.folder).records:
        board.add(record)
    for early in session.early:
        board.add_early(early)
    again, first = (one.accuracy.model_dump(exclude={"accumulated"}) for one in (board.summary(), session.summary))
    assert again == first


def test_refused_trials_are_counted_and_have_no_answer(session):
    rows, accuracy = read_table(session.folder), session.summary.accuracy
    assert ",".join(rows[0]).startswith("trial,onset,marker,status,shown,answer,rank,correct,confidence,")
    refused = [row for row in rows if row["status"] in ("rejected", "dropped")]
    assert 0 < len(refused) == accuracy.refused == len(rows) - accuracy.answers
    assert all(row["shown"] and row["reason"] and not (row["answer"] or row["correct"]) for row in refused)
    right = sum(row["correct"] == "1" for row in rows)
    assert (accuracy.top1, accuracy.top1_with_refused) == (right / accuracy.answers, right / len(rows))


def test_the_table_is_the_apis(session):
    saved, frame = pd.read_csv(session.folder / "trials.csv", dtype={"marker": str}), session.to_dataframe()
    columns = ["trial", "onset", "marker", "shown", "rank", "confidence"]
    pd.testing.assert_frame_equal(saved[columns], frame[columns], check_dtype=False)
    assert saved["rank"].max() > 5


def test_resuming_writes_the_table_again(session, make_setup, tmp_path):
    copy = shutil.copytree(session.folder, tmp_path / "copy")
    (copy / "trials.csv").unlink()
    folder = SessionFolder(copy, None)
    Ledger(folder, make_setup(), earlier=SavedSession.read(copy))
    folder.close()
    assert read_table(copy) == read_table(session.folder)

"""Which recordings take part in a study, whose they are, and in which folds."""

import shutil
from pathlib import Path

import mne
import pytest

from offline.datasets.recordings import SpecRequest
from offline.studies.plan import Fold, Scheme, make_plan
from offline.studies.procedure import Procedure
from offline.studies.runs import find_runs
from offline.studies.task import FoldTask
from realtime.decoding.options import DecodingOptions
from realtime.eeg.rig import Rig
from realtime.errors import UserError
from realtime.stimuli.table import read_stimulus_table
from tests.support.studies import CAP, write_run

RELEASED = Path(__file__).parents[1] / "release" / "version-1"


@pytest.fixture
def plan(two_pictures):
    table, cutting = read_stimulus_table(two_pictures), SpecRequest((0, 0.5), None, (1, 100), None)
    procedure = Procedure(None, table, Rig(), cutting, None, DecodingOptions(), 0, "cpu", {})
    return lambda paths, scheme=None: make_plan(find_runs(paths)[0], scheme, procedure)


def sides(plan):
    return [tuple(" ".join(run.path.stem for run in side) for side in (f.held_out, f.training)) for f in plan.folds]


def touched(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    return [folder / name for name in names]


def test_participants_come_from_sessions_and_from_the_names_of_files_and_folders(tmp_path):
    paths = touched(tmp_path, "sub-007_run-1.csv", "x_SUB-7.csv", "sub-ann/run.csv", "sub-bo/ses-1/eeg/run.csv")
    session = shutil.copytree(RELEASED / "live", tmp_path / "sub-ann" / "session")
    settings = session / "session.json"
    settings.write_text(settings.read_text().replace("{", '{"participant": "Cy", ', 1))
    runs, notes = find_runs([*paths, session])
    assert [run.participant for run in runs] == ["007", "007", "ann", "bo", "Cy"]
    assert [run.name for run in runs[1:4]] == ["x_SUB-7.csv", "sub-ann/run.csv", "eeg/run.csv"]
    assert notes == ["007 and 7 are taken to be one participant."]


def test_recordings_with_no_participant_are_one_person_s_unless_others_have_one(tmp_path):
    paths = touched(tmp_path, "a.csv", "pubsub-2.csv", "sub-1.csv")
    runs, (note,) = find_runs(paths[:2])
    assert {run.participant for run in runs} == {"unnamed"}
    assert "taken to be one person's" in note
    with pytest.raises(UserError, match=r"but not a\.csv, pubsub-2\.csv"):
        find_runs(paths)


@pytest.mark.parametrize(
    ("names", "flags", "message"),
    [
        (["sub-1_a.csv"], (), "needs two or more, and has 1"),
        (["sub-1_a.csv", "sub-1_b.csv"], ("--folds", "participants"), "there is only 1. Use --folds runs"),
        (["sub-1_a.csv", "sub-2_a.csv"], ("--folds", "runs"), "1, 2 have one each. Use --folds participants"),
        (["sub-1_a.csv", "sub-1_b.csv"], (), "Add --stimuli"),
        (["sub-1_a.csv", "sub-1_b.csv"], ("--sbatch", "mem=1G"), "there is no --slurm"),
    ],
)
def test_mistakes_show_before_a_file_is_read(names, flags, message, bicap, tmp_path):
    ran = bicap("study", *touched(tmp_path, *names), *flags, "--out", tmp_path / "out")
    assert (ran.status, message in ran.err, (tmp_path / "out").exists()) == (2, True, False)


def test_folds_are_by_run_only_if_most_participants_have_several(plan, tmp_path):
    names = ("sub-1_a", "sub-1_b", "sub-2_c", "sub-3_d", "sub-3_e")
    paths = [write_run(tmp_path / f"{name}.fif", seed) for seed, name in enumerate(names)]
    by_runs = plan(paths)
    assert sides(by_runs) == [(names[a], names[b]) for a, b in ((0, 1), (1, 0), (3, 4), (4, 3))]
    assert by_runs.notes == ["Participant 2 is left out: one run is too few for folds by run."]
    assert sides(plan(paths[:3])) == [("sub-1_a sub-1_b", "sub-2_c"), ("sub-2_c", "sub-1_a sub-1_b")]
    assert [fold.name for fold in plan(paths[:2]).folds] == [fold.name for fold in by_runs.folds[:2]]


def test_the_same_eeg_is_never_on_both_sides(plan, tmp_path):
    first, second = (write_run(tmp_path / f"sub-{n}.fif", n) for n in (1, 2))
    raw = mne.io.read_raw_fif(first, preload=True, verbose="error")
    (swapped := raw.copy()).annotations.rename({"1": "2", "2": "1"})
    copies = {"sub-3": raw.copy().crop(8), "sub-4": swapped, "sub-5": raw.copy().drop_channels("O1")}
    for name, copy in copies.items():
        copy.save(tmp_path / f"{name}.fif", verbose="error")
    made = plan([first, second, first, *(tmp_path / f"{name}.fif" for name in copies)])
    assert sides(made) == [("sub-1", "sub-2"), ("sub-2", "sub-1")]
    assert made.notes[0] == "sub-1.fif is given twice, and counts once."
    assert all(f"{name}.fif is left out. It repeats EEG of sub-1.fif." in made.notes for name in copies)
    with pytest.raises(UserError, match=r"has 1 once others are left out .*repeats EEG"):
        plan([first, tmp_path / "sub-3.fif"])


def test_runs_are_cut_alike_and_unusable_ones_are_left_out_with_the_reason(plan, tmp_path):
    kinds = [{}, {}, {"cap": (*CAP[1:], "Pz"), "sfreq": 100.0}, {"cap": ("O1", "Fz", "Cz")}, {"noise_uv": 900}]
    paths = [write_run(tmp_path / f"sub-{n}.fif", n, **kind) for n, kind in enumerate(kinds)]
    made = plan([*paths, *touched(tmp_path, "sub-5.fif")])
    assert [held_out for held_out, _ in sides(made)] == ["sub-0", "sub-1", "sub-2"]
    assert (made.folds[0].cutting.channels, made.folds[0].cutting.band_hz) == (CAP[1:], (1, 40))
    expected = (
        "sub-4.fif is left out",
        "sub-5.fif is left out",
        "only 1 of the usual 4",
        "only the 3",
        "band is fixed",
    )
    assert all(part in note for part, note in zip(expected, made.notes, strict=True))


def test_a_fold_with_too_little_to_train_on_is_left_out(plan, tmp_path):
    made = plan([write_run(tmp_path / "long.fif", 0), write_run(tmp_path / "short.fif", 1, trials=12)], Scheme.RUNS)
    assert sides(made) == [("short", "long")]
    assert "No model can be trained without long.fif" in made.notes[0]


def test_a_fold_keeps_its_candidates_where_the_session_changed_its_gallery(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "released"))
    table, (live, run) = (
        read_stimulus_table(Path("pictures/stimuli.csv")),
        find_runs([Path("live"), Path("run.fif")])[0],
    )
    procedure = Procedure(None, table, Rig(), None, None, DecodingOptions(calibration_trials=20), 0, "cpu", {})
    FoldTask(Fold("released", (live,), (run,), None), procedure, Path()).work()
    assert "six.gallery" in Path("live/controls.jsonl").read_text()
    assert "six.gallery" not in Path("default/controls.jsonl").read_text()

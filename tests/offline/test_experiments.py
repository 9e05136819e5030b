"""`bicap reproduce`, on miniatures."""

import csv
import os
import signal
from dataclasses import replace

import numpy as np
import pytest
import submitit
import torch
from PIL import Image

from offline.cluster.jobs import Cluster, _executor, finish
from offline.datasets.things.dataset import open_things
from offline.experiments import reproduce as reproducing
from offline.experiments.design import Plan
from offline.experiments.reproduce import EXPERIMENTS, Request, reproduce
from offline.experiments.runs import Result, execute
from offline.networks.scaling import RobustScaling
from offline.presets import PRESETS
from offline.training import journal
from offline.training.trainer import Trainer
from realtime.errors import UserError

RESNET = "timm:resnet18.a1_in1k"


def test_a_run_is_a_job_or_without_posix_signals_a_turn_and_is_done_once(eeg2, bicap, tmp_path, monkeypatch):
    settings = (eeg2, "--subjects", 2, "--backbone", RESNET, "--epochs", 2, "--out", tmp_path)
    assert bicap("reproduce", "bicap-table-1", *settings, "--jobs", 2).status == 0
    scalings, fit = [], RobustScaling.fit
    monkeypatch.setattr(RobustScaling, "fit", lambda self, *data: scalings.append(self) or fit(self, *data))
    monkeypatch.delattr(signal, "SIGUSR2")
    ran = bicap("reproduce", "bicap-table-5", *settings)
    assert ran.status == 0
    assert "Unverified EEG, 6 candidates not seen in training, means of 8 repetitions" in ran.out
    assert "Not the paper's protocol" in ran.out
    assert "(72.4)" in ran.out
    assert len(list(tmp_path.glob("runs/*/validated/events.out.tfevents*"))) == 2
    assert (
        all("Visible GPUs: all" in log.read_text() for log in tmp_path.glob("jobs/*.err"))
        or "CUDA_VISIBLE_DEVICES" in os.environ
    )
    assert "1 of 2 runs are done already" in ran.err
    (scaling,) = scalings
    assert scaling(20 * scaling.scale).min() == pytest.approx(20), "the papers do not clip"
    first, second = (list(csv.DictReader((tmp_path / f"bicap-table-{n}.csv").open())) for n in (5, 1))
    assert (second[0]["measured"], second[0]["published"]) == (first[4]["measured"], "77.0")


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_experiment_gives_its_table_and_plot(name, eeg2, meg, tmp_path_factory, monkeypatch):
    """To stay quick, the last run of each is trained small and in this process, and stands for the others."""

    def run_one(tasks, *_):
        last = tasks[-1]
        finish(replace(last, run=replace(last.run, preset=replace(last.run.preset, dimensions=16))))
        for task in tasks[:-1]:
            task.folder.mkdir(parents=True, exist_ok=True)
            (task.folder / "result.npz").write_bytes((tasks[-1].folder / "result.npz").read_bytes())

    monkeypatch.setattr(reproducing, "run_tasks", run_one)
    root, out = eeg2 if EXPERIMENTS[name].dataset == "things-eeg2" else meg, tmp_path_factory.mktemp("results")
    lines = list(reproduce(Request(name, root, out, "cpu", epochs=1, backbone=[RESNET]), Cluster()))
    rows = list(csv.DictReader((out / f"{name}.csv").open()))
    assert len({row["row"] for row in rows}) == len(lines) - 4 > 0
    assert np.isfinite([float(row["measured"]) for row in rows]).all()
    assert not any(row["row"].startswith("+") for row in rows)
    assert Image.open(out / f"{name}.png").width > 1000


def test_the_ablations_differ_only_as_named():
    plan = Plan((1, 2), (0,), PRESETS["paper"])
    heads = [runs[0].preset.head for runs in EXPERIMENTS["bicap-table-3"].runs(plan).values()]
    assert [(head.views, head.evidence) for head in heads] == [(1, 0), (1, 0), (2, 0), (3, 0), (4, 0), (4, 1)]
    folds = EXPERIMENTS["sattc-table-1"].runs(replace(plan, subjects=(1, 2, 3), seeds=(0, 1, 2)))["atm"]
    assert len(set(folds)) == 9
    assert all(run.nested and run.subject not in run.trained_on and len(run.trained_on) == 2 for run in folds)


@pytest.mark.parametrize("preset", ["paper", "released"])
def test_an_interrupted_run_resumes_to_the_same_result(preset, eeg2, tmp_path, monkeypatch):
    data, cpu = open_things("things-eeg2", eeg2, [1]), torch.device("cpu")
    small = replace(PRESETS[preset], views=PRESETS["paper"].views, backbone=RESNET, epochs=4, dimensions=32)
    (run,) = Plan((1,), (0,), small).within()
    execute(run, data, tmp_path / "whole", cpu)

    trained, train_epoch = [], Trainer.train_epoch

    def interrupted_once(self, batches, epoch, *rest):
        trained.append(epoch)
        if trained == [1, 2, 3]:
            raise KeyboardInterrupt
        return train_epoch(self, batches, epoch, *rest)

    monkeypatch.setattr(Trainer, "train_epoch", interrupted_once)
    monkeypatch.setattr(journal, "_SAVE_EVERY_S", 0)
    with pytest.raises(KeyboardInterrupt):
        execute(run, data, tmp_path / "broken", cpu)
    execute(run, data, tmp_path / "broken", cpu)
    assert trained == [1, 2, 3, 3, 4]
    np.testing.assert_array_equal(Result.load(tmp_path / "broken").eeg, Result.load(tmp_path / "whole").eeg)


@pytest.mark.parametrize(
    ("options", "minutes", "present", "absent"),
    [
        ({}, 1440, ["--mem=16G", "--cpus-per-task=4", "--gres=gpu:1"], []),
        ({"mem-per-cpu": "4G", "time": "2:30:01"}, 151, ["--mem-per-cpu=4G"], ["--mem="]),
        ({"--gpus": "1", "cpus-per-gpu": "8", "time": "2-12:30"}, 3630, ["--gpus=1"], ["--gres", "--cpus-per-task"]),
        ({"mem": "1G", "time": "10:30"}, 11, ["--mem=1G"], ["16G"]),
    ],
)
def test_slurm_is_asked_for_each_thing_once_and_submitit_knows_the_time(
    options, minutes, present, absent, tmp_path, monkeypatch
):
    monkeypatch.setattr(submitit.SlurmExecutor, "affinity", lambda _: 2)
    executor = _executor(Cluster("long", options), tmp_path, "auto")
    script = executor._make_submission_file_text("true", "")
    assert executor.parameters["time"] == minutes
    assert all(f"#SBATCH {flag}\n" in script for flag in [*present, f"--time={minutes}"])
    assert not any(flag in script for flag in absent)
    with pytest.raises(UserError, match="time=2h is no time limit"):
        _executor(Cluster("long", {"time": "2h"}), tmp_path, "auto")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no GPU")
def test_training_on_cuda(eeg2, tmp_path):
    (run,) = Plan((1,), (0,), replace(PRESETS["paper"], backbone=RESNET, epochs=2)).within()
    execute(run, open_things("things-eeg2", eeg2, [1]), tmp_path, torch.device("cuda"))
    assert np.isfinite(Result.load(tmp_path).eeg).all()

"""`bicap reproduce`: from an experiment's name to its table beside the published one."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from offline.cluster.jobs import Cluster, run_tasks
from offline.datasets.things.dataset import MEG, PUBLISHED_SUBJECTS, Things, open_things
from offline.devices import torch_device
from offline.experiments import bicap_figures, bicap_tables, sattc
from offline.experiments.design import Experiment, Plan, Results
from offline.experiments.output import text_table, write_csv, write_plot
from offline.experiments.runs import RESULT, Result, Run, execute
from offline.images.backbone import load_backbone
from offline.presets import preset_named
from realtime.eeg.things import CHANNELS
from realtime.errors import UserError, listing
from realtime.files import require_writable_folder

log = logging.getLogger(__name__)

EXPERIMENTS = bicap_tables.EXPERIMENTS | bicap_figures.EXPERIMENTS | sattc.EXPERIMENTS


@dataclass(frozen=True)
class Request:
    """None stands for the paper's own choice."""

    name: str
    root: Path
    out: Path
    device: str
    images: Path | None = None
    subjects: list[int] | None = None
    seeds: int | None = None
    preset: str | None = None
    epochs: int | None = None
    backbone: list[str] | None = None


@dataclass(frozen=True)
class RunTask:
    """A run, with where its data are."""

    run: Run
    dataset: str
    root: Path
    subjects: tuple[int, ...]
    images: Path | None
    folder: Path
    device: str

    @property
    def done(self) -> bool:
        return (self.folder / RESULT).exists()

    def work(self) -> None:
        data = open_things(self.dataset, self.root, self.subjects, self.images)
        execute(self.run, data, self.folder, torch_device(self.device))


def reproduce(request: Request, cluster: Cluster) -> Iterator[str]:
    """Run what is not done yet, write the CSV and the plot, and give the lines to print."""
    if request.name not in EXPERIMENTS:
        raise UserError(f"There is no experiment '{request.name}'. Choose from {listing(EXPERIMENTS, 30)}.")
    experiment, out = EXPERIMENTS[request.name], request.out.absolute()
    require_writable_folder(out)
    data = open_things(experiment.dataset, request.root, request.subjects, request.images)
    groups = experiment.runs(_plan(request, experiment, data))
    where = (data.name, request.root.absolute(), data.subjects, request.images and request.images.absolute())
    every = (run for runs in groups.values() for run in runs)
    tasks = {run: RunTask(run, *where, run.folder(out, data), request.device) for run in every}
    if cluster.partition is None:
        log.info("The runs use %s.", torch_device(request.device).type.upper())
    # Weights are fetched here, so that a failure comes first and a cluster's nodes need no network.
    for name in {run.preset.backbone for run, task in tasks.items() if not task.done}:
        load_backbone(name, torch.device("cpu"))
    run_tasks(list(tasks.values()), cluster, out / "jobs")

    results = {name: [(run, Result.load(tasks[run].folder)) for run in runs] for name, runs in groups.items()}
    rows, conditions = experiment.table(results), _conditions(request, data, results)
    write_csv(out / f"{request.name}.csv", rows, conditions)
    write_plot(out / f"{request.name}.png", experiment, results, rows, conditions)
    yield from (experiment.title, conditions, *text_table(rows))
    yield f"Wrote {request.name}.csv and .png in {request.out}. Curves: tensorboard --logdir {request.out / 'runs'}"


def _plan(request: Request, experiment: Experiment, data: Things) -> Plan:
    preset = preset_named(request.preset or experiment.preset)
    if preset.from_data:
        raise UserError(f"The preset {preset.name} is for a lab's own recordings, and reproduces no paper.")
    preset = preset.for_meg() if data.name == MEG else preset
    backbones = tuple(request.backbone or ())
    if len(backbones) > 1 and request.name != "bicap-table-6":
        raise UserError("Only bicap-table-6 takes more than one --backbone.")
    preset = replace(preset, epochs=request.epochs or preset.epochs, backbone=(*backbones, preset.backbone)[0])
    return Plan(data.subjects, tuple(range(request.seeds or experiment.seeds)), preset, backbones)


def _conditions(request: Request, data: Things, results: Results) -> str:
    first = next(iter(results.values()))[0][1]
    subjects = sorted({run.subject for runs in results.values() for run, _ in runs})
    text = (
        f"{data.origin.capitalize()} {'MEG' if data.name == MEG else 'EEG'}, {len(first.image)} candidates not seen in "
        f"training, means of {first.repetitions:g} repetitions, test subjects {listing(map(str, subjects), 20)}."
    )
    changes = [f"--{name}" for name in ("seeds", "preset", "epochs", "backbone") if getattr(request, name)]
    changes += ["fewer subjects"] * (len(data.subjects) < PUBLISHED_SUBJECTS[data.name])
    changes += ["other data"] * (data.origin != "real")
    spec = data.spec(across_subjects=True)
    if data.name != MEG and spec.input_shape != (len(CHANNELS), 250):
        changes.append(f"files of {len(spec.channels)} channels at {spec.sfreq:g} Hz")
    return text + (f" Not the paper's protocol: {', '.join(changes)}." if changes else "")

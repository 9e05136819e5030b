"""Tasks as submitit jobs: local processes, or a Slurm array."""

import logging
import os
import signal
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import submitit
import torch
from filelock import FileLock
from threadpoolctl import threadpool_limits

from offline.cluster.slurm import slurm_parameters
from realtime.errors import UserError
from realtime.progress import progress_bar

log = logging.getLogger(__name__)

_VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"
_CONTROLLERS = "controllers.log"
_POLL_S = 0.5
_LOCAL_MINUTES = 60 * 24 * 30


class Task(Protocol):
    """All that another process or machine needs. It keeps its progress in `folder`, and resumes from there."""

    @property
    def folder(self) -> Path: ...

    @property
    def device(self) -> str: ...

    @property
    def done(self) -> bool: ...

    def work(self) -> None: ...


@dataclass(frozen=True)
class Cluster:
    """With no `partition`, jobs are local processes. `at_once` bounds how many run together.

    With neither, the tasks take turns in the caller's own process.
    """

    partition: str | None = None
    options: Mapping[str, str] = field(default_factory=dict)
    at_once: int | None = None


@dataclass(frozen=True)
class _Job:
    """Slurm queues it again if its time runs out. A local one has a `share` of this computer's cores."""

    task: Task
    share: float | None
    visible_gpus: str | None

    def __call__(self) -> str | None:
        """The message of a mistake that the user can mend, if there is one."""
        logging.basicConfig(level=logging.INFO)
        if self.share is not None:
            # submitit hides every GPU from a local job. It gets the ones that the command saw.
            os.environ.pop(_VISIBLE_GPUS, None)
            os.environ.update({} if self.visible_gpus is None else {_VISIBLE_GPUS: self.visible_gpus})
            torch.set_num_threads(threads := max(int(self.share * torch.get_num_threads()), 1))
            threadpool_limits(threads)
        log.info("Visible GPUs: %s.", os.environ.get(_VISIBLE_GPUS, "all"))
        try:
            finish(self.task)
        except UserError as error:
            return str(error)
        return None

    def checkpoint(self) -> submitit.helpers.DelayedSubmission:
        return submitit.helpers.DelayedSubmission(self)


def finish(task: Task) -> None:
    """In this process."""
    task.folder.mkdir(parents=True, exist_ok=True)
    # A job that outlived an interrupted command may still be at work here.
    with FileLock(task.folder / "lock"):
        if not task.done:
            task.work()


def run_tasks(tasks: Sequence[Task], cluster: Cluster, logs: Path, unit: str = "run") -> None:
    """Those that are not done yet. Messages call each a `unit`."""
    waiting = [task for task in tasks if not task.done]
    log.info("%d of %d %ss are done already.", len(tasks) - len(waiting), len(tasks), unit)
    # submitit's local jobs are steered by signals that Windows lacks.
    if cluster.partition is None and not (cluster.at_once and hasattr(signal, "SIGUSR2")):
        if (cluster.at_once or 1) > 1:
            log.warning("On Windows the %ss take turns, whatever --jobs says.", unit)
        for task in waiting:
            finish(task)
    elif waiting:
        _run_as_jobs(waiting, cluster, logs, unit)


def _run_as_jobs(tasks: list[Task], cluster: Cluster, logs: Path, unit: str) -> None:
    executor = _executor(cluster, logs, tasks[0].device)
    log.info("Jobs log to %s.", logs)
    at_once = len(tasks) if cluster.partition else min(cluster.at_once or 1, len(tasks))
    waiting = [_Job(task, None if cluster.partition else 1 / at_once, os.environ.get(_VISIBLE_GPUS)) for task in tasks]
    running: list[submitit.Job[str | None]] = []
    try:
        with progress_bar(total=len(waiting), desc=f"{unit.capitalize()}s", unit=unit) as progress:
            while waiting or running:
                if free := min(at_once - len(running), len(waiting)):
                    with nullcontext() if cluster.partition else _errors_into(logs / _CONTROLLERS):
                        running += _submit(executor, waiting[:free])
                    del waiting[:free]
                time.sleep(_POLL_S)
                for job in [job for job in running if job.done()]:
                    running.remove(job)
                    _require_success(job, unit)
                    progress.update()
    finally:
        for job in running:
            job.cancel(check=False)


def _executor(cluster: Cluster, logs: Path, device: str) -> submitit.Executor:
    if cluster.partition is None:
        local = submitit.LocalExecutor(logs)
        local.update_parameters(timeout_min=_LOCAL_MINUTES)
        return local
    try:
        slurm = submitit.SlurmExecutor(logs)
    except RuntimeError as error:
        raise UserError("--slurm needs Slurm's srun and sbatch. Run it on the cluster's login node.") from error
    slurm.update_parameters(
        job_name="bicap",
        partition=cluster.partition,
        array_parallelism=cluster.at_once or 256,
        **slurm_parameters(cluster.options, gpu=device != "cpu"),
    )
    return slurm


@contextmanager
def _errors_into(file: Path) -> Iterator[None]:
    """Of the processes that start meanwhile. The controller of a local job answers Ctrl-C with a traceback."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("ab") as sink, open(os.dup(2), "wb") as terminal:  # noqa: PTH123
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(terminal.fileno(), 2)


def _submit(executor: submitit.Executor, jobs: list[_Job]) -> list[submitit.Job[str | None]]:
    try:
        return executor.submit_array(jobs)
    except submitit.core.utils.FailedJobError as error:
        raise UserError(f"The jobs were refused: {error} Change what they ask for with --sbatch NAME=VALUE.") from error


def _require_success(job: submitit.Job[str | None], unit: str) -> None:
    if job.exception() is not None:
        raise UserError(f"A {unit} failed or was stopped; {job.paths.stderr} says why. The same command resumes it.")
    if (mistake := job.result()) is not None:
        raise UserError(mistake)

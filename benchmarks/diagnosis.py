"""Whether the report names a fault that was planted in real EEG: python -m benchmarks.diagnosis DATA

DATA holds `muse-n170` and `muse-p300`. Models are trained on runs 1-4. Each fault goes into run 5, run 6 and both.
Sound recordings are also cut short, so that many are at chance for want of trials.
"""

import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import bicap
from realtime.reporting.diagnosis import diagnose
from realtime.store.session import SavedSession

Fault = Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame]

_SFREQ = 256
_BACKBONE = "timm:resnet18.a1_in1k"


def sound(run: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return run


def delayed(delay_ms: float) -> Fault:
    return lambda run, _: _marked(run, np.roll(run.iloc[:, -1], -round(delay_ms / 1000 * _SFREQ)))


def noisy(size_uv: float, *names: str) -> Fault:
    return lambda run, rng: run.assign(**{name: rng.normal(0, size_uv, len(run)) for name in names})


def at_random_times(run: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return _marked(run, rng.permutation(run.iloc[:, -1]))


def shuffled(run: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    codes = run.iloc[:, -1].to_numpy(copy=True)
    codes[codes > 0] = rng.permutation(codes[codes > 0])
    return _marked(run, codes)


def swapped(run: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return _marked(run, np.array([0, 2, 1])[run.iloc[:, -1]])


def part(start_s: int, length_s: int) -> Fault:
    return lambda run, _: run[start_s * _SFREQ : (start_s + length_s) * _SFREQ]


def _marked(run: pd.DataFrame, codes: np.ndarray) -> pd.DataFrame:
    return run.assign(**{run.columns[-1]: codes})


def planted(runs: Sequence[Path], fault: Fault, folder: Path) -> list[Path]:
    rng = np.random.default_rng(0)
    for run in runs:
        fault(pd.read_csv(run), rng).to_csv(folder / run.name, index=False)
    return [folder / run.name for run in runs]


def named_cause(runs: Sequence[Path], fault: Fault, model: Any, table: Path, **options: Any) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "session")
        bicap.decode(planted(runs, fault, Path(scratch)), model, stimuli=table, out=out, **options)
        return "above chance" if (finding := diagnose(SavedSession.read(out))) is None else finding.cause.value


def _trials(data: Path, scratch: Path) -> Iterator[tuple[str, str]]:
    folders = data / "muse-n170", data / "muse-p300"
    runs, tables = [sorted(one.glob("sub-1_run-*.csv")) for one in folders], [one / "stimuli.csv" for one in folders]
    models = [bicap.train(own[:4], stimuli=table, backbone=_BACKBONE) for own, table in zip(runs, tables, strict=True)]
    faults: dict[str, list[Fault]] = {
        "markers moved, --align off": [delayed(ms) for ms in (-150, 60, 120, 400)],
        "an electrode dead": [noisy(0, "TP9")],
        "two electrodes only noise": [noisy(size_uv, "TP9", "TP10") for size_uv in (30, 200)],
        "markers at random times": [at_random_times],
        "labels shuffled": [shuffled],
        "labels swapped": [swapped],
    }
    for task, (own, table, model) in enumerate(zip(runs, tables, models, strict=True)):
        useless = bicap.train(planted(own[:4], shuffled, scratch), stimuli=table, backbone=_BACKBONE)
        for tested in (own[4:5], own[5:], own[4:]):
            for name, fault in ((name, fault) for name, several in faults.items() for fault in several):
                yield name, named_cause(tested, fault, model, table, align="off" if "--align" in name else "auto")
            yield "model trained on shuffled labels", named_cause(tested, sound, useless, table)
            yield "model of the other task", named_cause(tested, sound, models[1 - task], tables[1 - task])
        for run in [*own[4:], *sorted(folders[task].glob("sub-[23]_run-1.csv"))]:
            yield "none, a whole run", named_cause([run], sound, model, table)
            for start_s, length_s in (*((s, 20) for s in range(0, 120, 20)), (0, 40), (40, 40), (80, 40), (0, 60)):
                yield "none, 20 to 60 s", named_cause([run], part(start_s, length_s), model, table)


def main(data: Path) -> None:
    named: dict[str, Counter[str]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for fault, cause in _trials(data, Path(scratch)):
            named.setdefault(fault, Counter())[cause] += 1
    for fault, causes in named.items():
        print(f"{fault}: " + ", ".join(f"{cause} {count}" for cause, count in causes.most_common()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

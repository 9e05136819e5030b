"""Ten times the load, and two hours' memory: python -m benchmarks.load [load] [memory]"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.rig import Amplifier, write_model
from benchmarks.sessions import measure_live
from realtime.lsl.loopback import confine_to_loopback

_TRIALS = 500
_TWO_HOURS_TRIALS = 36_000
_SPEED = 40


def _load(folder: Path) -> None:
    measured = measure_live(*write_model(folder, 26_000), Amplifier(256, 2500), _TRIALS)
    print(f"256 channels at 2.5 kHz, 26,000 candidates: {measured} of {_TRIALS}, {max(measured.memory_mb):.0f} MB")


def _memory(folder: Path) -> None:
    measured = measure_live(*write_model(folder, 200), Amplifier(), _TWO_HOURS_TRIALS, speed=_SPEED)
    quarters = ", ".join(f"{part.max():.0f}" for part in np.array_split(np.array(measured.memory_mb), 4))
    print(f"Two hours, as fast as they are decoded: {measured.ranked} trials of {_TWO_HOURS_TRIALS}")
    print(f"Peak memory in each quarter: {quarters} MB")


def main(parts: list[str]) -> None:
    confine_to_loopback("benchmark")
    with tempfile.TemporaryDirectory() as scratch:
        for part in parts:
            {"load": _load, "memory": _memory}[part](Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1:] or ["load", "memory"])

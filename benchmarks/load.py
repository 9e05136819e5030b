"""Ten times the load, and two hours' memory: python -m benchmarks.load"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.rig import Amplifier, write_model
from benchmarks.sessions import measure_live
from realtime.lsl.loopback import confine_to_loopback

_TRIALS = 500
_TWO_HOURS_TRIALS = 36_000
_SPEED = 18


def main() -> None:
    confine_to_loopback("benchmark")
    with tempfile.TemporaryDirectory() as scratch:
        measured = measure_live(*write_model(Path(scratch), 26_000), Amplifier(256, 2500), _TRIALS)
        print(f"256 channels at 2.5 kHz, 26,000 candidates: {measured} of {_TRIALS}, {max(measured.memory_mb):.0f} MB")
        measured = measure_live(*write_model(Path(scratch), 200), Amplifier(), _TWO_HOURS_TRIALS, speed=_SPEED)
    quarters = ", ".join(f"{part.max():.0f}" for part in np.array_split(np.array(measured.memory_mb), 4))
    print(f"Two hours at {_SPEED} times the pace: {measured.ranked} trials of {_TWO_HOURS_TRIALS}")
    print(f"Peak memory in each half hour: {quarters} MB")


if __name__ == "__main__":
    main()

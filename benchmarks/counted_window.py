"""`bicap` with a count of the frames in which the EEG was drawn. It writes their rate to the file in FRAME_RATE."""

import os
import sys
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from bicap.main import main
from gui.live import eeg

_DRAW = eeg.MarkerLines.paint


def run() -> None:
    times_s = []

    def paint(*arguments: object) -> None:
        times_s.append(time.perf_counter())
        _DRAW(*arguments)  # type: ignore[arg-type]

    with patch.object(eeg.MarkerLines, "paint", paint):
        main(sys.argv[1:])
    intervals_s = np.diff(times_s[len(times_s) // 4 : -10])
    rate, tail_ms = 1 / intervals_s.mean(), 1000 * np.quantile(intervals_s, 0.99)
    Path(os.environ["FRAME_RATE"]).write_text(f"{rate:.1f} frames a second; 99 % come within {tail_ms:.0f} ms")


if __name__ == "__main__":
    run()

"""The window's frame rate, and what it adds to the latency: xvfb-run python -m benchmarks.window [TRIALS]"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.rig import Amplifier, write_model
from benchmarks.sessions import measure_live
from gui.display import has_display
from realtime.lsl.loopback import confine_to_loopback


def main(trials: int) -> None:
    if not has_display():
        sys.exit("This needs a display. Without one, run it under xvfb-run.")
    confine_to_loopback("benchmark")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FRAME_RATE"] = str(frame_rate := Path(scratch) / "frames")
        files = write_model(Path(scratch), 200)
        headless = measure_live(*files, Amplifier(), trials)
        windowed = measure_live(*files, Amplifier(), trials, flags=(), module="benchmarks.counted_window")
        print(f"Headless: {headless}\nWindow:   {windowed}\n{frame_rate.read_text()}")
    print(f"The window adds {windowed.percentiles_ms[0] - headless.percentiles_ms[0]:.2f} ms to the median")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 360)

"""How long a session takes to open for review, and to step through: python -m benchmarks.review DIR"""

import sys
import time
from pathlib import Path

import numpy as np

from bicap.watching import share_the_interpreter
from gui.application import application
from gui.display import has_display
from gui.review.window import ReviewWindow
from realtime.replay.review import Selection

_STEPS = 100


def main(folder: Path) -> None:
    app = application(offscreen=not has_display())
    share_the_interpreter()

    def step_ms(rows: int) -> float:
        began_s = time.perf_counter()
        window.trials.step(rows)
        app.processEvents()
        return 1000 * (time.perf_counter() - began_s)

    def report(what: str, times_ms: list[float]) -> None:
        print(f"{what}: median {np.median(times_ms):.0f} ms, slowest {max(times_ms):.0f} ms, of {len(times_ms)}")

    began_s, opened = time.perf_counter(), list[float]()
    window = ReviewWindow(folder)
    window.ready.connect(lambda: opened.append(time.perf_counter()))
    window.show()
    app.processEvents()
    print(f"{len(window.review.trials)} trials are listed after {time.perf_counter() - began_s:.1f} s")
    waiting_ms = []
    while not opened:
        waiting_ms.append(step_ms(1))
        time.sleep(0.2)
    print(f"The EEG is there after {opened[0] - began_s:.1f} s")
    report("A step until then", waiting_ms or [0.0])
    count = len(window.review.trials)
    report("A jump", [step_ms(count // _STEPS) for _ in range(_STEPS)])
    report("A step back", [step_ms(-1) for _ in range(_STEPS)])
    began_s = time.perf_counter()
    window.stepper.filters[Selection.WRONG].click()
    app.processEvents()
    print(f"Listing the wrong trials takes {1000 * (time.perf_counter() - began_s):.0f} ms")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

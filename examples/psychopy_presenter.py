"""Presents a stimulus table with PsychoPy, for `bicap live`: python psychopy_presenter.py stimuli.csv"""

import csv
import random
import sys
from pathlib import Path

import pylsl
from psychopy import event, visual

FRAMES_ON, FRAMES_OFF, REPETITIONS = 6, 6, 4  # 100 ms each at 60 Hz


def main(table: Path) -> None:
    outlet = pylsl.StreamOutlet(pylsl.StreamInfo("psychopy", "Markers", 1, pylsl.IRREGULAR_RATE, "string", "psychopy"))
    window = visual.Window(fullscr=True, color="grey", units="height")
    rows = csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines())
    pictures = {row["marker"]: visual.ImageStim(window, str(table.parent / row["image"]), size=0.3) for row in rows}

    # A marker that is sent before the stream has a reader is lost.
    while not outlet.have_consumers():
        window.flip()
    for _ in range(REPETITIONS):
        for marker in random.sample(list(pictures), len(pictures)):
            # This runs just after the next flip, and LSL stamps the marker then.
            window.callOnFlip(outlet.push_sample, [marker])
            for frame in range(FRAMES_ON + FRAMES_OFF):
                if frame < FRAMES_ON:
                    pictures[marker].draw()
                window.flip()
            if event.getKeys(["escape"]):
                return


if __name__ == "__main__":
    main(Path(sys.argv[1]))

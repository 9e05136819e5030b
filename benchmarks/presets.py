"""The fast preset beside paper's, and fine-tuning beside none, on simulated people: python -m benchmarks.presets"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from realtime.eeg.things import POSTERIOR
from scripts.demo_pictures import write_pictures

_RECIPE = ("--backbone", "timm:resnet18.a1_in1k", "--layers", 2, 3, "--band", 1, 18, "--epochs", 20)


def _bicap(*arguments: object) -> bytes:
    return subprocess.run([sys.executable, "-m", "bicap", *map(str, arguments)], check=True, capture_output=True).stdout


def _report(name: str, recording: Path, model: object, table: Path) -> None:
    report = json.loads(_bicap("evaluate", recording, "--model", model, "--stimuli", table, "--json"))
    print(
        f"{name}: top-1 {report['top1']:.1%}, top-5 {report['top5']:.1%} of {report['answers']} single trials",
        flush=True,
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        training, test = write_pictures(folder)
        for name, table, repetitions in (("long", training, 4), ("short", training, 1), ("test", test, 8)):
            who = ("--participant", 111, "--seed", repetitions, "--repetitions", repetitions)
            _bicap("simulate", "--stimuli", table, "--out", folder / f"{name}.fif", *who)
        pictures = ("--stimuli", training, "--gallery", test)
        for preset in ("paper", "fast"):
            recipe = (*_RECIPE, "--preset", preset, "--channels", *POSTERIOR)
            _bicap("train", folder / "long.fif", *pictures, *recipe, "--out", folder / preset)
            _report(preset, folder / "test.fif", folder / preset, test)
        _bicap("train", folder / "short.fif", *pictures, "--init", "demo", "--out", folder / "tuned")
        _report("the demo model", folder / "test.fif", "demo", test)
        _report("fine-tuned on five minutes", folder / "test.fif", folder / "tuned", test)


if __name__ == "__main__":
    main()

"""Peak memory of `bicap train` on nine full-size subjects of noise: python -m benchmarks.nine_subjects

It needs Linux, and 22 GB of temporary disk space.
"""

import os
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from realtime.eeg.things import CHANNELS

# Concepts, pictures of each, and repetitions.
_SPLITS = {"train": (1654, 10, 4), "test": (200, 1, 80)}


def _write(root: Path) -> None:
    """The subjects are links to one file, and all pictures are one picture, whose features are computed once."""
    Image.new("RGB", (32, 32), "red").save(root / "picture.jpg")
    for split, (concepts, pictures, repetitions) in _SPLITS.items():
        for concept in range(concepts):
            (folder := root / f"{split}_images" / f"{concept:05d}_{split}{concept}").mkdir(parents=True)
            for picture in range(pictures):
                (folder / f"{split}{concept}_{picture}.jpg").hardlink_to(root / "picture.jpg")
        noise = np.random.default_rng(0).standard_normal(10_000_019, np.float32).astype(np.float16)
        eeg = np.resize(noise, (concepts * pictures, repetitions, len(CHANNELS), 250))
        torch.save({"eeg": eeg, "ch_names": list(CHANNELS)}, root / f"{split}.pt", pickle_protocol=5)
        for subject in range(1, 10):
            (root / f"sub-{subject:02d}").mkdir(exist_ok=True)
            (root / f"sub-{subject:02d}" / f"{split}.pt").hardlink_to(root / f"{split}.pt")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as writer:
        writer.submit(_write, Path(scratch)).result()
        settings = [
            "--dataset",
            "things-eeg2",
            "--preset",
            "fast",
            "--epochs",
            "1",
            "--backbone",
            "timm:resnet50.a1_in1k",
        ]
        command = [sys.executable, "-m", "bicap", "train", scratch, *settings, "--out", f"{scratch}/model"]
        subprocess.run(
            command, check=True, env=os.environ | {"BICAP_CACHE": f"{scratch}/.cache"}, stdout=subprocess.DEVNULL
        )
        # The writer is still alive, so it is not among the finished children.
        print(f"Peak resident memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9:.1f} GB")


if __name__ == "__main__":
    main()

"""A training step and the image features, each beside a bare loop: python -m benchmarks.training [DEVICE]"""

import io
import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from offline.datasets.store import EpochStore
from offline.datasets.trials import Trials
from offline.devices import torch_device
from offline.images.backbone import load_backbone
from offline.images.features import picture_features
from offline.networks.bicap import BiCap
from offline.presets import PRESETS, Preset
from offline.training.batches import Batches
from offline.training.trainer import Trainer
from realtime.eeg.things import POSTERIOR
from realtime.epochs.published import published_spec
from realtime.models.model import load_model
from realtime.stimuli.pictures import Candidate

# One subject of THINGS-EEG2, with RN50's features.
_PICTURES, _REPETITIONS, _SHAPE, _FEATURES = 16_540, 4, (17, 250), 1024
_ROUNDS = 2
_PHOTOS = 24


def _subject(folder: Path) -> Trials:
    rng = np.random.default_rng(0)
    with (folder / "epochs").open("wb") as file:
        for _ in range(_REPETITIONS):
            file.write(rng.standard_normal((_PICTURES, *_SHAPE), np.float32).astype(np.float16).tobytes())
    stimulus, store = np.repeat(np.arange(_PICTURES), _REPETITIONS), EpochStore.mapped([folder / "epochs"], _SHAPE)
    stimuli = [Candidate(str(number), ()) for number in range(_PICTURES)]
    spec, zeros = published_spec(POSTERIOR, 250), np.zeros(len(stimulus), int)
    return Trials(spec, store, stimulus, zeros, zeros, stimuli, (), "simulated", np.arange(_PICTURES))


def _bare_pass(features: torch.Tensor, device: torch.device) -> Callable[[], object]:
    """The same network on tensors in memory: no averaging, no blur regulation, no masking of twins."""
    network, preset = BiCap(_SHAPE, _FEATURES, PRESETS["paper"]).to(device), PRESETS["paper"]
    optimiser = torch.optim.AdamW(network.parameters(), preset.learning_rate, weight_decay=1e-4, fused=True)
    epochs, views = torch.randn(_PICTURES, *_SHAPE, device=device), features[:, 2:].contiguous().to(device)

    def run() -> float:
        for rows in torch.randperm(_PICTURES, device=device).split(preset.batch_size):
            logits, targets = network(epochs[rows], views[rows]), torch.arange(len(rows), device=device)
            loss = (functional.cross_entropy(logits, targets) + functional.cross_entropy(logits.T, targets)) / 2
            loss.backward()
            optimiser.step()
            optimiser.zero_grad()
        return loss.item()

    return run


def _real_pass(trials: Trials, features: torch.Tensor, preset: Preset, device: torch.device) -> Callable[[], object]:
    trainer = Trainer(BiCap(_SHAPE, _FEATURES, preset), features, preset, device)
    batches = Batches(trials, np.arange(len(trials.run)), np.arange(_PICTURES + 1), preset, device)
    return lambda: trainer.train_epoch(batches, 1, 0)


def _seconds(job: Callable[[], object]) -> float:
    began_s = time.perf_counter()
    job()
    return time.perf_counter() - began_s


def _steps(folder: Path, device: torch.device) -> None:
    trials, features = _subject(folder), functional.normalize(torch.randn(_PICTURES, 6, _FEATURES), dim=2)
    passes = [
        _bare_pass(features, device),
        *(_real_pass(trials, features, PRESETS[n], device) for n in ("paper", "fast")),
    ]
    bare_s, paper_s, fast_s = np.min([[_seconds(one) for one in passes] for _ in range(_ROUNDS)], axis=0)
    print(f"A step at batch 32: {32_000 * paper_s / _PICTURES:.1f} ms, {paper_s / bare_s:.2f} times the bare loop's")
    print(f"The fast preset: {_PICTURES / fast_s:.0f} samples a second, {paper_s / fast_s:.2f} times paper's")


def _features(folder: Path, device: torch.device) -> None:
    backbone, views = load_backbone("timm:resnet50.a1_in1k", device), PRESETS["paper"].views
    paths = [folder / f"{number}.jpg" for number in range(_PHOTOS * (1 if device.type == "cpu" else 8))]
    for path, content in zip(paths, load_model("demo").gallery.thumbnails, strict=False):
        Image.open(io.BytesIO(content)).resize((500, 500)).save(path)
    images = 255 * torch.rand(len(paths) * 6, 3, 224, 224)
    backbone(images[:12])
    bare_s = min(_seconds(partial(list, map(backbone, images.split(size)))) for size in (12, 48))
    real_s = _seconds(lambda: picture_features(paths, backbone, views))
    print(f"Image features from 500 px JPEGs, six views each: {bare_s / real_s:.0%} of the bare backbone's rate")


def main(device: torch.device) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["BICAP_CACHE"] = scratch
        _steps(Path(scratch), device)
        _features(Path(scratch), device)


if __name__ == "__main__":
    main(torch_device(sys.argv[1] if sys.argv[1:] else "auto"))

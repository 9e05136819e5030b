"""A run's folder: the state to resume from, and its curves for TensorBoard."""

import math
import time
from pathlib import Path
from typing import Any

import torch

from realtime.files import replacing

_SAVE_EVERY_S = 30.0


class Journal:
    def __init__(self, folder: Path) -> None:
        from torch.utils.tensorboard import SummaryWriter

        self._path = folder / "state.pt"
        self._writer = SummaryWriter(str(folder))
        self._saved_s = -math.inf

    def load(self) -> dict[str, Any] | None:
        return torch.load(self._path, map_location="cpu", weights_only=True) if self._path.exists() else None

    def record(self, epoch: int, figures: dict[str, float], state: dict[str, Any], *, last: bool) -> None:
        for name, value in figures.items():
            self._writer.add_scalar(name, value, epoch)
        self._writer.flush()
        if last or time.monotonic() - self._saved_s > _SAVE_EVERY_S:
            with replacing(self._path) as file:
                torch.save(state, file)
            self._saved_s = time.monotonic()

    def close(self, *, finished: bool) -> None:
        self._writer.close()
        if finished:
            self._path.unlink(missing_ok=True)

"""Where torch runs."""

import torch

from realtime.errors import UserError


def torch_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise UserError("--device cuda was asked for, but torch finds no GPU. Use --device cpu to go without.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")

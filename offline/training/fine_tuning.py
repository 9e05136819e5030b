"""`--init`: a model file as the start of training."""

import onnx
import torch
from onnx import numpy_helper

from offline.networks.bicap import BiCap
from offline.presets import Preset
from realtime.errors import UserError
from realtime.models.model import Model


def network_from(model: Model, features: int, preset: Preset) -> BiCap:
    """The encoder's weights come out of its ONNX graph. The image head is frozen, so galleries still fit."""
    network = BiCap(model.manifest.spec.input_shape, features, preset)
    stored = {tensor.name: tensor for tensor in onnx.load_from_string(model.encoder).graph.initializer}
    weights = {name: torch.from_numpy(numpy_helper.to_array(tensor).copy()) for name, tensor in stored.items()}
    missing = network.brain.load_state_dict(weights, strict=False).missing_keys
    if missing := [name for name in missing if not name.endswith("num_batches_tracked")]:
        raise UserError(f"The model to start from is damaged: its encoder has no weights named {missing[0]}.")
    network.image.load_state_dict({name: torch.from_numpy(array) for name, array in model.image_head.items()})
    network.image.requires_grad_(False)
    return network

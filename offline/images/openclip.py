"""OpenCLIP's image towers, with published weights or from a local checkpoint."""

import logging
from pathlib import Path

import open_clip
import torch
from torch import nn

from realtime.errors import UserError, listing, require_file

log = logging.getLogger(__name__)

# BI-Cap's Table VI. OpenAI's weights were trained with QuickGELU.
PUBLISHED = {
    "RN50": ("RN50-quickgelu", "openai"),
    "RN101": ("RN101-quickgelu", "openai"),
    "ViT-B-16": ("ViT-B-16", "laion2b_s34b_b88k"),
    "ViT-B-32": ("ViT-B-32", "laion2b_s34b_b79k"),
    "ViT-L-14": ("ViT-L-14", "laion2b_s32b_b82k"),
    "ViT-H-14": ("ViT-H-14", "laion2b_s32b_b79k"),
    "ViT-g-14": ("ViT-g-14", "laion2b_s34b_b88k"),
    "ViT-bigG-14": ("ViT-bigG-14", "laion2b_s39b_b160k"),
}
_TOWER = "visual."


def load_published(name: str) -> tuple[str, nn.Module]:
    """`name` is one of `PUBLISHED`, or any OpenCLIP `ARCHITECTURE:WEIGHTS`."""
    architecture, weights = PUBLISHED.get(name) or name.partition(":")[::2]
    if not (config := open_clip.get_pretrained_cfg(architecture, weights)):
        raise UserError(
            f"There is no backbone '{name}'. Use {listing(PUBLISHED)}, another OpenCLIP model as "
            "ARCHITECTURE:WEIGHTS, timm:NAME, or the path of an OpenCLIP checkpoint."
        )
    try:
        # Fetched first, so that a failure comes before the slow building of a large network.
        open_clip.download_pretrained(config)
        quick_gelu = config.get("quick_gelu", False)
        model = open_clip.create_model(architecture, weights, force_quick_gelu=quick_gelu, require_pretrained=True)
    except Exception as error:  # the hub client's errors share no base class
        raise UserError(
            f"The '{weights}' weights of {name} cannot be fetched from huggingface.co/{config.get('hf_hub', '')}. "
            f"Check the connection, or download them elsewhere and pass --backbone {architecture}=FILE."
        ) from error
    return architecture, model.visual


def load_checkpoint(path: Path, architecture: str | None) -> tuple[str, nn.Module]:
    """Load a whole model's weights or its image tower's. With no `architecture`, their shapes tell it."""
    require_file(path, "backbone checkpoint")
    if architecture is not None and architecture not in open_clip.list_models():
        raise UserError(f"OpenCLIP has no architecture '{architecture}'.")
    try:
        weights = open_clip.factory.load_state_dict(str(path))
        weights = {key.removeprefix(_TOWER): w for key, w in weights.items() if key.startswith(_TOWER)} or weights
        shapes = {key: tensor.shape for key, tensor in weights.items()}
    except Exception as error:  # torch and safetensors raise all kinds for a damaged file
        raise UserError(f"The backbone checkpoint {path} is damaged, or holds more than plain weights.") from error
    for name in [architecture] if architecture else _likely_architectures():
        tower = _empty_tower(name)
        if {key: tensor.shape for key, tensor in tower.state_dict().items()} == shapes:
            if architecture is None and name.startswith("ViT"):
                log.warning(
                    "%s is read as %s with GELU. For QuickGELU say --backbone %s-quickgelu=FILE.", path, name, name
                )
            tower.load_state_dict(weights, assign=True)
            return name, tower.float()
    raise UserError(
        f"The weights in {path} do not fit {architecture or 'a known OpenCLIP architecture'}. "
        "Name theirs with --backbone ARCHITECTURE=FILE."
    )


def _likely_architectures() -> list[str]:
    """The paper's first, then OpenCLIP's other plain ResNets and ViTs."""
    configs = {name: open_clip.get_model_config(name) for name in open_clip.list_models() if "quickgelu" not in name}
    plain = [
        name
        for name, config in configs.items()
        if name.startswith(("RN", "ViT"))
        and "timm_model_name" not in config["vision_cfg"]
        and not any(key.startswith("hf_") for key in config["text_cfg"])
    ]
    return list(dict.fromkeys([*PUBLISHED, *plain]))


def _empty_tower(architecture: str) -> nn.Module:
    logging.disable(logging.WARNING)  # OpenCLIP warns that the model has no weights yet
    try:
        with torch.device("meta"):
            return open_clip.create_model(architecture, device="meta", pretrained_text=False).visual
    finally:
        logging.disable(logging.NOTSET)

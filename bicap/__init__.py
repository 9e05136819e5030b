"""Shows which picture a person is looking at, from their EEG, while they look. See docs/api.md.

The names in `__all__` are the Python API. Each is loaded when it is first used. Only `train` and `study` need torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from realtime.errors import UserError

if TYPE_CHECKING:
    from bicap.api.decoding import decode
    from bicap.api.following import results
    from bicap.api.model import Model, load_model
    from bicap.api.pipeline import Pipeline
    from bicap.api.running import Running, live
    from bicap.api.session import Session, open_session
    from bicap.api.studies import study
    from bicap.api.training import train

__all__ = [
    "Model", "Pipeline", "Running", "Session", "UserError",
    "decode", "live", "load_model", "open_session", "results", "study", "train",
]  # fmt: skip

_MODULES = {
    "Model": "model", "Pipeline": "pipeline", "Running": "running", "Session": "session", "decode": "decoding",
    "live": "running", "load_model": "model", "open_session": "session", "results": "following", "study": "studies",
    "train": "training",
}  # fmt: skip

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'bicap' has no attribute '{name}'")
        return getattr(import_module(f"bicap.api.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

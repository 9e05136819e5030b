"""What a job asks of Slurm."""

import math
import re
from collections.abc import Mapping
from typing import Any

from realtime.errors import UserError

# Each default gives way to the options that ask for the same thing in another way, since sbatch refuses both at once.
_DEFAULTS = (
    ("cpus_per_task", "4", ("cpus_per_gpu",)),
    ("mem", "16G", ("mem_per_cpu", "mem_per_gpu")),
    ("gres", "gpu:1", ("gpus", "gpus_per_node", "gpus_per_socket", "gpus_per_task")),
)
_ONE_DAY = "1-0"


def slurm_parameters(options: Mapping[str, str], *, gpu: bool) -> dict[str, Any]:
    """submitit's parameters for the user's sbatch options. It needs `time` itself, to tell a time-out when it comes."""
    given = {name.lstrip("-").replace("-", "_"): value for name, value in options.items()}
    wanted = {name: value for name, value, rivals in _DEFAULTS if given.keys().isdisjoint(rivals)}
    if not gpu:
        wanted.pop("gres", None)
    minutes = _minutes(given.pop("time", _ONE_DAY))
    return {"time": minutes, "additional_parameters": wanted | given}


def _minutes(text: str) -> int:
    """Slurm rounds seconds up, and takes 0 for no limit."""
    if text.upper() in ("UNLIMITED", "INFINITE"):
        return 0
    if not re.fullmatch(r"([0-9]{1,9}-)?[0-9]{1,9}(:[0-9]{1,9}){0,2}", text):
        raise UserError(f"--sbatch time={text} is no time limit. Write MINUTES, HOURS:MINUTES:SECONDS or DAYS-HOURS.")
    days, _, clock = text.rpartition("-")
    parts = [int(part) for part in clock.split(":")]
    units_s = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    return math.ceil((86_400 * int(days or 0) + sum(n * s for n, s in zip(parts, units_s, strict=False))) / 60)

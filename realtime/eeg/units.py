"""Voltage units."""

import re

from realtime.eeg.stream import Channel

_MICROVOLTS = {
    "nv": 1e-3, "nanovolt": 1e-3,
    "uv": 1.0, "μv": 1.0, "muv": 1.0, "microvolt": 1.0,
    "mv": 1e3, "millivolt": 1e3,
    "v": 1e6, "volt": 1e6,
}  # fmt: skip


def microvolts_per(unit: str) -> float | None:
    """Microvolts in one `unit`, or None if it is not a voltage.

    A bare integer is a power of ten of a volt, as MNE-LSL declares it. `0.1uV` is a count's size.
    """
    unit = re.sub(r"[\s_-](?=[a-z])", "", unit.strip().casefold())
    if re.fullmatch(r"-?\d", unit):
        return 10.0 ** (int(unit) + 6)
    match = re.fullmatch(r"(\d*\.?\d+)?(\D+?)s?", unit)
    if match is None or match[2] not in _MICROVOLTS:
        return None
    return float(match[1] or 1) * _MICROVOLTS[match[2]] or None


def likely_gain(channel: Channel, unit: str | None) -> float:
    """Microvolts per stored value, for showing and exporting: what is not a known voltage is taken as microvolts."""
    return (microvolts_per(unit or channel.unit) or 1.0) * (1.0 if unit else channel.scale)

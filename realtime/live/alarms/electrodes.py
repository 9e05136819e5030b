"""Which electrodes have been flat, railing or loose for too long to be a blink or a movement."""

from collections import Counter, defaultdict, deque
from collections.abc import Set
from enum import StrEnum

import numpy as np

from realtime.diagnostics.quality import Condition, Quality
from realtime.eeg.channels import electrode_key
from realtime.errors import listing
from realtime.live.alarms.alarm import Alarm, Part

# Each look covers three seconds, so one moment's artifact shows in up to three.
_LOOKS_TO_RAISE = 4
_LOOKS_TO_RAISE_FLAT = 2
_LOOKS_TO_CLEAR = 3
# RMS from 1 to 40 Hz. A loose electrode has more than the first, and no blinks give the second.
_LEAST_LOOSE_UV = 25.0
_BEYOND_BLINKS_UV = 150.0
_TIMES_THE_OTHERS = 4.0
_TIMES_THE_NEXT = 2.0
_FAST_HZ, _FAST_UV = (15, 40), 10.0
# The band-pass removes mains, and sound dry electrodes pick up half as much as this.
_HUM_HZ, _HUM_UV = (48, 62), 150.0


class Fault(StrEnum):
    RAILING = "railing"
    FLAT = "flat"
    LOOSE = "loose or noisy"
    INTERPOLATED = "unusable in trial after trial, and interpolated"


_REMEDIES = {
    Fault.RAILING: "Restore the contact, and add gel",
    Fault.FLAT: "Check the lead and the plug",
    Fault.LOOSE: "Improve the contact, add gel, and have the participant relax",
    Fault.INTERPOLATED: "Check the contact and the lead",
}


class ElectrodeWatch:
    """Give it the signal's quality once a second. `seconds` says for how long each electrode has had an alarm."""

    def __init__(self) -> None:
        self._looks: defaultdict[str, deque[Fault | None]] = defaultdict(lambda: deque(maxlen=_LOOKS_TO_RAISE))
        self._standing: dict[str, Fault] = {}
        self._names: tuple[str, ...] = ()
        self.seconds: Counter[str] = Counter()

    def add(self, quality: Quality, ruled_out: Set[str]) -> None:
        """`ruled_out` are the keys of the electrodes that are known to be bad."""
        if quality.names != self._names:
            self._names, self._standing = quality.names, {}
            self._looks.clear()
        for name, fault in dict(zip(quality.names, _faults(quality), strict=True)).items():
            (looks := self._looks[name]).append(fault)
            needed = _LOOKS_TO_RAISE_FLAT if fault is Fault.FLAT else _LOOKS_TO_RAISE
            if fault is None:
                if not any(list(looks)[-_LOOKS_TO_CLEAR:]):
                    self._standing.pop(name, None)
            elif len(latest := list(looks)[-needed:]) == needed and all(latest):
                # A loose electrode touches the rail now and then. Its alarm keeps its words meanwhile.
                steady = latest.count(fault) == len(latest)
                self._standing[name] = fault if steady else self._standing.get(name, fault)
        self.seconds.update(name for name in self._standing if electrode_key(name) not in ruled_out)

    def alarm(self, ruled_out: Set[str], interpolated: Set[str]) -> Alarm | None:
        """`interpolated` are the keys of the electrodes that the latest trials have done without."""
        names = [name for name in self._names if electrode_key(name) not in ruled_out]
        found = {name: Fault.INTERPOLATED for name in names if electrode_key(name) in interpolated} | self._standing
        if not (faulty := tuple(name for name in names if name in found)):
            return None
        groups = {fault: group for fault in Fault if (group := [name for name in faulty if found[name] is fault])}
        findings = [f"{listing(group)} {'is' if len(group) == 1 else 'are'} {fault}" for fault, group in groups.items()]
        if 2 * len(faulty) > len(names):
            text = (
                f"{'; '.join(findings)}. With so many, check the reference and the ground first, then the fit of the "
                "cap, and --unit."
            )
        else:
            text = " ".join(f"{finding}. {_REMEDIES[fault]}." for finding, fault in zip(findings, groups, strict=True))
            text += f" If that does not help, mark {'it' if len(faulty) == 1 else 'them'} bad."
        return Alarm(Part.ELECTRODES, f"Check {listing(faulty, most=4)}", text, faulty)


def _faults(quality: Quality) -> list[Fault | None]:
    plain = {Condition.RAILING: Fault.RAILING, Condition.FLAT: Fault.FLAT}
    pairs = zip(quality.conditions, _loose(quality), strict=True)
    return [plain.get(condition, Fault.LOOSE if loose else None) for condition, loose in pairs]


def _loose(quality: Quality) -> np.ndarray:
    """Stricter than the signal check, which may call frequent blinks noisy. Those are slow, and reach several sites."""
    rms_uv, hum_uv = quality.rms_uv, _rms_uv(quality, _HUM_HZ)
    suspect = np.array([condition is not Condition.GOOD for condition in quality.conditions])
    next_uv = np.sort(rms_uv)[-2:][0]
    unlike_blinks = (
        (rms_uv > _BEYOND_BLINKS_UV) | (_rms_uv(quality, _FAST_HZ) > _FAST_UV) | (rms_uv > _TIMES_THE_NEXT * next_uv)
    )
    humming = hum_uv > max(_HUM_UV, _TIMES_THE_OTHERS * np.quantile(hum_uv, 0.5, method="lower"))
    return (suspect & (rms_uv > _LEAST_LOOSE_UV) & unlike_blinks) | humming


def _rms_uv(quality: Quality, band_hz: tuple[float, float]) -> np.ndarray:
    inside = (quality.hz >= band_hz[0]) & (quality.hz <= band_hz[1])
    return np.sqrt(quality.power[:, inside].sum(axis=1) * quality.hz[1])

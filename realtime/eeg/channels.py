"""Channel names and roles, across vendors' spellings."""

import re
from functools import lru_cache

from realtime.eeg.stream import Channel, StreamDescription

_LABEL = re.compile(r"(?:eeg[\s_.:-]+(?=[a-z]))?(.*?)(?:\s*-\s*([a-z][a-z0-9]*))?\.*", re.IGNORECASE | re.DOTALL)
_OLD_NAMES = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}
_TRIGGER_LABEL = re.compile(
    r"(?:markers?|stim|sti|trig|triggers?|trg|din)[\s_]*\d*|status"
    r"|trigger[\s_]?(?:in|channel|code)"
    r"|triggerstream|devicetrigger|stetriggerin|hardwaremarker|markerhardware"
)
_MARKER_KINDS = {"stim", "trigger", "triggers", "marker", "markers", "event", "events"}
_COUNTER_LABEL = re.compile(r"mkidx|timestamps?|interpolated?|.*counter")
_AUXILIARY_LABEL = re.compile(r".*aux.*|[hv]?eog.*|(?:ecg|ekg|emg|exg|ex\d|acc|gyro|gsr|resp|temp|photo).*")
_UNNAMED_REFERENCES = {"ref", "le", "ar"}


@lru_cache(maxsize=4096)
def _split(label: str) -> tuple[str, str | None]:
    match = _LABEL.fullmatch(label.strip())
    assert match is not None  # every part of the pattern is optional
    return match[1], match[2]


def electrode_name(label: str) -> str:
    """`EEG Fp1-REF` and `Fp1.` both become `Fp1`."""
    return _split(label)[0]


def electrode_key(label: str) -> str:
    """The spelling under which two labels of one electrode are equal."""
    key = electrode_name(label).casefold()
    return _OLD_NAMES.get(key, key)


def is_trigger(channel: Channel) -> bool:
    label = channel.label.strip().casefold()
    if _COUNTER_LABEL.fullmatch(label):
        return False
    return bool(_TRIGGER_LABEL.fullmatch(label)) or channel.kind.casefold() in _MARKER_KINDS


@lru_cache(maxsize=4096)
def is_electrode(channel: Channel) -> bool:
    label = channel.label.strip().casefold()
    other = is_trigger(channel) or _COUNTER_LABEL.fullmatch(label) or _AUXILIARY_LABEL.fullmatch(label)
    return channel.kind.casefold() in {"", "eeg"} and not other


def is_marker_stream(stream: StreamDescription) -> bool:
    """True for a stream typed as markers, or made of trigger channels alone."""
    return stream.kind.casefold() in _MARKER_KINDS or all(map(is_trigger, stream.channels))


def is_eeg_stream(stream: StreamDescription) -> bool:
    return stream.kind.casefold() == "eeg" and not stream.textual and not is_marker_stream(stream)


def reference_in_labels(stream: StreamDescription) -> str | None:
    """The reference that labels such as `EEG Fp1-CPz` agree on."""
    references = {_split(channel.label)[1] for channel in stream.channels if is_electrode(channel)}
    reference = references.pop() if len(references) == 1 else None
    return None if reference is None or reference.casefold() in _UNNAMED_REFERENCES else reference

"""Stimulus codes carried in an EEG stream's own channels."""

import numpy as np

from realtime.eeg.channels import is_trigger
from realtime.eeg.stream import StreamDescription

_STATUS_LABELS = {"trig1", "status"}
_CODE_BITS = 0xFFFF


def trigger_columns(stream: StreamDescription, markers: str | None) -> list[int]:
    """The channels to read codes from: the one that `markers` names, or with no name every trigger channel."""
    if markers is None:
        return [index for index, channel in enumerate(stream.channels) if is_trigger(channel)]
    wanted = markers.casefold()
    return [index for index, channel in enumerate(stream.channels) if channel.label.casefold() == wanted]


class TriggerReader:
    """Finds the samples at which a trigger channel changes to a positive code.

    Both 0 and -1 (Brain Products' "unchanged") are idle. BioSemi's status bits above the low 16 are masked.
    A code that is already set on the first sample has no known onset, and is no event.
    """

    def __init__(self, stream: StreamDescription, markers: str | None) -> None:
        self.columns = trigger_columns(stream, markers)
        self._masked = np.array([stream.channels[i].label.casefold() in _STATUS_LABELS for i in self.columns])
        self._columns = np.array(self.columns, int)
        self._previous: np.ndarray | None = None
        self._last_row = b""

    def events(self, samples: np.ndarray) -> list[tuple[int, str]]:
        """The row and the code of each event in `samples`."""
        if not self.columns or not len(samples):
            return []
        values = samples.take(self._columns, axis=1)
        if (stored := values.tobytes()) == self._last_row * len(values):
            return []
        self._last_row = stored[-len(stored) // len(values) :]
        values = values.astype(np.float64)
        codes = np.rint(np.where(np.abs(values) < 2**53, values, 0)).astype(np.int64)
        codes = np.where(codes == -1, 0, np.where(self._masked | (codes < 0), codes & _CODE_BITS, codes))
        before = np.concatenate([codes[:1] if self._previous is None else self._previous, codes[:-1]])
        self._previous = codes[-1:]
        rows, columns = np.nonzero((codes != before) & (codes > 0))
        return [(int(row), str(codes[row, column])) for row, column in zip(rows, columns, strict=True)]

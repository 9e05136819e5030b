"""What a window or a terminal may take from a live session. A reader that stalls loses only old items."""

import contextlib
import logging
from collections import deque
from collections.abc import Iterator
from typing import TypeVar

from realtime.decoding.inputs import Input, Started
from realtime.decoding.records import Early, Record, Revision, Trial
from realtime.eeg.stream import Chunk

_Item = TypeVar("_Item")
_MOST_SIGNAL_BYTES = 12_000_000


class Feed:
    """Queues of a fixed length, which the session fills without ever waiting for their reader."""

    def __init__(self) -> None:
        self.records: deque[Trial | Revision] = deque(maxlen=5000)
        self.signal: deque[Input] = deque(maxlen=200)
        self.notices: deque[logging.LogRecord] = deque(maxlen=200)
        self.started: Started | None = None
        self.resumed_after = 0  # records up to this trial are of earlier runs

    def add_record(self, record: Record | Early) -> None:
        """An early answer is of use only while it is the latest, which the snapshot has."""
        if not isinstance(record, Early):
            self.records.append(record)

    def add_signal(self, event: Input) -> None:
        if isinstance(event, Started):
            self.signal.clear()
            self.started = event
        # A backlog comes in chunks of several seconds, and far fewer of those fill a screen.
        with contextlib.suppress(IndexError):
            while isinstance(event, Chunk) and len(self.signal) * event.samples.nbytes > _MOST_SIGNAL_BYTES:
                self.signal.popleft()
        self.signal.append(event)


def drain(items: deque[_Item]) -> Iterator[_Item]:
    with contextlib.suppress(IndexError):  # the session may clear a queue meanwhile
        for _ in range(len(items)):
            yield items.popleft()

"""Finds the EEG and marker streams, at the start and whenever one comes back."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

import pylsl

from realtime.eeg.channels import is_eeg_stream, is_marker_stream
from realtime.eeg.markers import RESULTS_STREAM
from realtime.eeg.stream import StreamDescription
from realtime.errors import UserError, listing
from realtime.lsl.inlet import UNREACHABLE, fetch_description

log = logging.getLogger(__name__)

SEARCH_S = 1.0
_FORGET_AFTER_S = 3.0


@dataclass(frozen=True)
class Found:
    info: pylsl.StreamInfo
    stream: StreamDescription
    uid: str
    host: str


class Discovery:
    """Listens for streams from its making on. A stream that has gone stays listed for a few seconds."""

    def __init__(self) -> None:
        self._resolver = pylsl.ContinuousResolver(forget_after=_FORGET_AFTER_S)
        self._known: dict[str, Found | None] = {}

    def streams(self) -> list[Found]:
        """Oldest first."""
        infos = sorted(self._resolver.results(), key=lambda info: info.created_at())
        known = {}
        for info in infos:
            uid = info.uid()
            try:
                known[uid] = (
                    self._known[uid]
                    if uid in self._known
                    else Found(info, fetch_description(info), uid, info.hostname())
                )
            except UNREACHABLE:
                continue
            except UserError as error:
                log.warning("%s", error)
                known[uid] = None
        self._known = known
        return [found for found in known.values() if found is not None]

    def forget(self, uid: str) -> None:
        """Ask a stream again before listing it: it seems to have gone."""
        self._known.pop(uid, None)

    def eeg(self, name: str | None) -> Found | None:
        return self._only(name, is_eeg_stream, "EEG streams", "--eeg")

    def markers(self, name: str | None) -> Found | None:
        return self._only(name, is_marker_stream, "marker streams", "--markers")

    def _only(self, name: str | None, fits: Callable[[StreamDescription], bool], what: str, flag: str) -> Found | None:
        def matches() -> list[Found]:
            inputs = [found for found in self.streams() if found.stream.name != RESULTS_STREAM]
            return [
                f for f in inputs if (name in (f.stream.name, f"{f.stream.name}@{f.host}") if name else fits(f.stream))
            ]

        if len(found := matches()) > 1:
            for rival in found:
                self.forget(rival.uid)
            found = matches()
        if len(found) > 1:
            names = listing(f"'{rival.stream.name}@{rival.host}'" for rival in found)
            raise UserError(f"There are {len(found)} {what}: {names}. Choose one with {flag} NAME, or stop the others.")
        return found[0] if found else None


def search(wait_s: float = SEARCH_S) -> Discovery:
    discovery = Discovery()
    time.sleep(wait_s)
    return discovery

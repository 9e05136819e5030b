"""Follows a live session's results, as any other program could."""

import json
import logging
import threading

import pylsl

from realtime.eeg.markers import RESULTS_STREAM
from realtime.lsl.inlet import UNREACHABLE

log = logging.getLogger(__name__)


class SettledMarkers:
    """The markers whose answer the decoder has settled. It listens on a thread of its own."""

    def __init__(self) -> None:
        self._settled: frozenset[str] = frozenset()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._listen, name="results", daemon=True)
        self._thread.start()

    def markers(self) -> frozenset[str]:
        return self._settled

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def _listen(self) -> None:
        resolver, confused = pylsl.ContinuousResolver("name", RESULTS_STREAM, forget_after=2), False
        while not self._stop.wait(0.2):
            if len(found := resolver.results()) == 1:
                self._follow(found[0])
            elif found and not confused:
                confused = True
                log.warning(
                    "Several sessions publish %s, so no stimulus leaves the schedule until one is left.", RESULTS_STREAM
                )

    def _follow(self, info: pylsl.StreamInfo) -> None:
        try:
            inlet = pylsl.StreamInlet(info, recover=False)
            inlet.open_stream(1.0)
            log.info("Settled stimuli leave the schedule, by the results from %s.", info.hostname())
            while not self._stop.is_set():
                if (sample := inlet.pull_sample(0.2)[0]) is not None:
                    record = json.loads(sample[0])
                    if record.get("accumulated", {}).get("settled"):
                        self._settled |= {record["marker"]}
        except UNREACHABLE:
            log.debug("The results stream has gone.")

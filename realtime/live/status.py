"""`bicap-status`: what a script needs to know of a session, on each change and once a second."""

import json
import math
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from realtime.diagnostics.quality import Condition
from realtime.eeg.own_streams import STATUS_STREAM
from realtime.live.remote import OWN_GALLERY, Remote
from realtime.live.snapshot import Snapshot
from realtime.lsl.session_outlets import SessionOutlets
from realtime.store.setup import Setup

_POLL_S = 0.05
_EVERY_S = 1.0


class StatusPublisher:
    """It does nothing while the stream has no reader. `look` gives the session's snapshot and setup."""

    def __init__(self, session_id: str, outlets: SessionOutlets, remote: Remote | None) -> None:
        self._id, self._outlets, self._remote = session_id, outlets, remote
        self._last: dict[str, Any] = {}
        self._sent_s = -math.inf

    def run(self, look: Callable[[], tuple[Snapshot, Setup | None]], stop: threading.Event) -> None:
        while not stop.wait(_POLL_S):
            if self._outlets.is_read(STATUS_STREAM):
                self.update(*look())
            else:
                self._last = {}

    def update(self, snapshot: Snapshot, setup: Setup | None) -> None:
        now_s, fields = time.monotonic(), self._fields(snapshot, setup)
        if fields != self._last or now_s - self._sent_s > _EVERY_S - _POLL_S:
            self._outlets.publish_status(json.dumps(fields | {"recorded_s": round(snapshot.recorded_s, 3)}))
            self._last, self._sent_s = fields, now_s

    def _fields(self, snapshot: Snapshot, setup: Setup | None) -> dict[str, Any]:
        remote, person, counts = self._remote, snapshot.person, snapshot.trial_counts
        return {
            "kind": "status",
            "session": self._id,
            "state": snapshot.state.name.lower(),
            "calibration": setup and _calibration(snapshot, setup.options.calibration_trials),
            "trials": sum(snapshot.counts.values()),
            "usable": counts and sum(counts.usable.values()),
            "quality": _quality(snapshot),
            "marked_bad": list(snapshot.marked),
            "delay_ms": person and person.delay_ms,
            "delay_uncertain": person and person.delay_uncertain,
            "gallery": setup and Path(setup.candidates.path or OWN_GALLERY).stem,
            "device": setup and setup.encoder.device,
            "simulated": snapshot.simulated,
            "marker_stream": snapshot.marker_stream,
            "other_amplifiers": [stream.full_name for stream in snapshot.other_amplifiers.values()],
            "control": remote and {"connected": remote.connected, "obeyed": remote.obeyed, "ignored": remote.ignored},
            "faults": snapshot.faults,
            "last_warning": snapshot.last_warning,
        }


def _quality(snapshot: Snapshot) -> dict[str, Any] | None:
    if (quality := snapshot.quality) is None:
        return None
    pairs = zip(quality.names, quality.conditions, strict=True)
    faulty = {name: condition.value for name, condition in pairs if condition is not Condition.GOOD}
    return {"electrodes": len(quality.names), "faulty": faulty}


def _calibration(snapshot: Snapshot, needed: int) -> dict[str, int]:
    return {"trials": needed if snapshot.calibrated else snapshot.window_count, "needed": needed}

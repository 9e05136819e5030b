"""Where records go."""

import json
import logging
import threading
from collections import Counter
from collections.abc import Callable
from typing import Any

from realtime.decoding.records import Revision, Trial
from realtime.errors import listing
from realtime.session.folder import SessionFolder
from realtime.session.scoring import Scoreboard
from realtime.session.setup import Setup

log = logging.getLogger(__name__)


class Ledger:
    """Hands each record to the outlet, the folder and the scoreboard. Any thread may call it."""

    def __init__(self, folder: SessionFolder, setup: Setup, publish: Callable[[str], None] | None = None) -> None:
        self.folder, self.setup, self._publish = folder, setup, publish
        self.scoreboard = Scoreboard(setup.gallery, setup.truth)
        self.lock = threading.Lock()

    def add(self, record: Trial | Revision) -> None:
        line = json.dumps(record.to_json())
        if self._publish is not None:
            self._publish(line)
        with self.lock:
            self.folder.append(record, line)
            self.scoreboard.add(record)

    def summary(self, ignored: Counter[str]) -> dict[str, Any]:
        if ignored and self.setup.table is not None:
            log.info("%d markers are not in the table: %s.", ignored.total(), listing(ignored))
        with self.lock:
            return self.scoreboard.summary() | {
                "ignored_markers": dict(ignored),
                "device": self.setup.encoder.device,
                "method": self.setup.options.method.value,
                "model_id": self.setup.model.manifest.model_id,
            }

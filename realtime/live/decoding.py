"""The thread that runs a live session's Pipeline. The thread that records hands it inputs, and never waits for it."""

import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextvars import copy_context

from realtime.decoding.inputs import Finished, Input
from realtime.decoding.intake import Intake
from realtime.decoding.outputs import Output
from realtime.decoding.pipeline import Pipeline
from realtime.decoding.records import Trial
from realtime.live.backlog import Backlog
from realtime.messages import logger
from realtime.store.ledger import Ledger

log = logger(__name__)

# A refit must not have to wait for a refinement.
_FITTING_THREADS = 2

# Makes the Pipeline, and gives it with any outputs that it owes from before.
Prepare = Callable[[Executor], tuple[Pipeline, list[Output]]]


class LiveDecoding:
    """`pipeline` is None until `prepare` has made it. Other threads may look at its state, but not call it."""

    def __init__(self, prepare: Prepare, ledger: Ledger) -> None:
        self.ledger = ledger
        self.pipeline: Pipeline | None = None
        self.failures: Counter[str] = Counter()
        self.done = False
        self.backlog = Backlog("The decoder")
        self._failure: str | None = None
        self._thread = threading.Thread(target=copy_context().run, args=(self._run, prepare), name="decoder")
        self._thread.start()

    @property
    def intake(self) -> Intake | None:
        return None if self.pipeline is None else self.pipeline.intake

    @property
    def latest(self) -> list[Trial]:
        return [] if self.pipeline is None else self.pipeline.decoder.latest

    @property
    def faults(self) -> dict[str, str]:
        faults = {
            "decoder": self._failure or ("It is far behind, and skips some EEG." if self.backlog.skipping else None),
            "gpu": self.ledger.stage[0].encoder.gpu_fault,
        }
        return {part: fault for part, fault in faults.items() if fault}

    def join(self) -> None:
        """The thread ends after `Finished`."""
        self._thread.join()

    def _run(self, prepare: Prepare) -> None:
        with ThreadPoolExecutor(_FITTING_THREADS, "fit") as executor:
            self._attempt(self._prepare, prepare, executor)
            item: Input | None = None
            while not isinstance(item, Finished):
                item, arrival_s = self.backlog.take()
                self._attempt(self._decode, item, arrival_s)

    def _prepare(self, prepare: Prepare, executor: Executor) -> None:
        self.pipeline, owed = prepare(executor)
        self.ledger.add(owed)

    def _decode(self, item: Input | None, arrival_s: float) -> None:
        if (pipeline := self.pipeline) is None:
            return
        self.ledger.add(pipeline.collect() if item is None else pipeline.push(item), arrival_s)
        self.ledger.scoreboard.simulated |= pipeline.intake.simulated
        # Before its first input, a resumed Pipeline may still be done with the run before.
        self.done |= item is not None and pipeline.decoder.done

    def _attempt(self, step: Callable[..., None], *arguments: object) -> None:
        try:
            step(*arguments)
        except Exception as error:
            if not self.failures[type(error).__name__]:
                log.exception("Decoding failed (%s). Recording goes on.", error)
            self.failures[type(error).__name__] += 1
            self._failure = f"It has failed, and may have lost trials: {error}"

"""Runs the paradigm on a screen, and sends each onset's marker over LSL."""

import math
from collections import Counter
from collections.abc import Callable
from functools import partial

from realtime.lsl.outlets import marker_outlet
from realtime.lsl.results import SettledMarkers
from realtime.messages import logger
from realtime.presentation.logbook import Logbook
from realtime.presentation.pacing import Command, Pacer, Scene, Screen
from realtime.presentation.schedule import TARGET, Schedule, Showing
from realtime.presentation.settings import MARKER_STREAM, Paradigm

log = logger(__name__)

# A blank after each wait, and time at the end for every reader to get the last marker.
_SETTLE_IN_S = 1.0
# The first reader may be another recorder. A session needs this long to find the markers and measure their clock.
_OTHER_READERS_S = 2.0
# The guided session knows the presenter's state by these messages.
RESTING, RUNNING, UNFINISHED = "Press the space bar to go on.", "The wait is over.", "To carry on:"
_QUESTION = "Blink now.\n\nWas there a red star?\n←  no          yes  →"


class Show:
    """With `unattended` it starts once its markers have a reader, and takes no rests."""

    def __init__(
        self, screen: Screen, schedule: Schedule, paradigm: Paradigm, logbook: Logbook, *, unattended: bool
    ) -> None:
        self._screen, self._schedule, self._paradigm, self._logbook = screen, schedule, paradigm, logbook
        self._unattended, self._paused = unattended, not unattended
        self._outlet = marker_outlet(MARKER_STREAM, adaptive=paradigm.adaptive)
        self._results = SettledMarkers() if paradigm.adaptive else None
        self._pacer = Pacer(screen, self._dropped)
        self._quit = False
        self._answer: bool | None = None
        self.counts: Counter[str] = Counter()

    def run(self) -> bool:
        """True if the schedule was finished."""
        self._announce()
        self._wait(
            "Waiting for the recording to start.", lambda: self._unattended and not self._outlet.have_consumers()
        )
        if self._unattended:
            self._hold(Scene(), 1000 * _OTHER_READERS_S)
        while not self._quit and self._next_sequence():
            self._wait(RESTING, lambda: self._paused)
            if not self._quit and (showings := self._next_sequence()):
                self._run_sequence(showings)
                self.counts["sequences"] += 1
                self._paused |= not self._unattended and self.counts["sequences"] % self._paradigm.rest_every == 0
                missed = f" Dropped frames so far: {dropped}." if (dropped := self.counts["dropped frames"]) else ""
                log.info("Shown %d of %d.%s", self._logbook.position, len(self._schedule.order), missed)
        self._pacer.restart()
        self._pacer.hold(Scene(text="Thank you."), _SETTLE_IN_S, lambda _: None, lambda: False)
        return not self._next_sequence()

    def close(self) -> None:
        """Leave the network."""
        if self._results is not None:
            self._results.close()
        del self._outlet

    def summary(self) -> str:
        counts, attention = self.counts, self._logbook.attention
        answers = f" {attention.right} of {attention.asked} questions were answered rightly." if attention.asked else ""
        return f"{counts['pictures']} pictures were shown, with {counts['dropped frames']} dropped frames.{answers}"

    def _announce(self) -> None:
        pacer, on_s, off_s = self._pacer, self._paradigm.on_ms / 1000, self._paradigm.off_ms / 1000
        self._logbook.note("start", self._screen.now(), refresh_hz=self._screen.refresh_hz, vertical_sync=pacer.locked)
        actual_s = [pacer.frames(time_s) * pacer.frame_s if time_s else 0 for time_s in (on_s, off_s)]
        if pacer.locked and not math.isclose(sum(actual_s), on_s + off_s, abs_tol=0.002):
            log.warning(
                "At %.0f Hz, pictures are on for %.0f ms and off for %.0f ms.",
                *(self._screen.refresh_hz, 1000 * actual_s[0], 1000 * actual_s[1]),
            )

    def _next_sequence(self) -> list[Showing]:
        """A stimulus that only an early answer has settled sits out this sequence, unless no other is left."""
        for marker in sorted(self._results.markers() - self._logbook.settled) if self._results else ():
            self._logbook.note("settled", self._screen.now(), marker=marker)
        position, settled = self._logbook.position, self._logbook.settled
        resting = settled | self._results.nearly() if self._results else settled
        return self._schedule.sequence(position, resting) or self._schedule.sequence(position, settled)

    def _run_sequence(self, showings: list[Showing]) -> None:
        paradigm = self._paradigm
        self._screen.prepare(showings)
        self._pacer.restart()
        self._hold(Scene(), paradigm.fixation_ms)
        for showing in showings:
            if self._halted():
                return
            # A picture always gets its whole time, so that every marker means the same.
            self._pacer.hold(Scene(showing), paradigm.on_ms / 1000, partial(self._shown, showing), lambda: False)
            self._hold(Scene(), paradigm.off_ms)
        self._answer = None
        self._hold(Scene(), paradigm.wait_ms)
        self._hold(
            Scene(text=_QUESTION if paradigm.targets else "Blink now."),
            paradigm.response_ms,
            lambda: self._answer is not None,
        )
        if paradigm.targets and not self._halted():
            self._logbook.note("response", self._screen.now(), answer=self._answer, target=TARGET in showings)
            attention = self._logbook.attention
            (log.warning if attention.missed_in_a_row else log.info)("%s", attention.in_words())

    def _hold(self, scene: Scene, duration_ms: float, done: Callable[[], bool] = lambda: False) -> None:
        if duration_ms:
            self._pacer.hold(scene, duration_ms / 1000, lambda _: None, lambda: self._halted() or done())

    def _wait(self, text: str, waiting: Callable[[], bool]) -> None:
        self._halted()
        if not waiting():
            return
        log.info(text)
        while waiting() and not self._quit:
            self._pacer.restart()
            self._pacer.hold(Scene(text=text), 0.05, lambda _: None, lambda: False)
            self._halted()
        log.info(RUNNING)
        if not self._quit and not self._outlet.have_consumers():
            log.warning("Nothing reads the stream '%s', so these markers are not being recorded.", MARKER_STREAM)
        self._pacer.restart()
        self._hold(Scene(), 1000 * _SETTLE_IN_S)

    def _halted(self) -> bool:
        for command in self._screen.commands():
            if command in (Command.YES, Command.NO):
                self._answer = command is Command.YES
                self._outlet.push_sample([f"Response/{command.name.lower()}"], self._screen.now())
            elif command is Command.QUIT:
                self._quit = True
            else:
                self._paused = not self._paused if command is Command.TOGGLE else command is Command.PAUSE
        return self._quit or self._paused

    def _shown(self, showing: Showing, time_s: float) -> None:
        self._outlet.push_sample(["Comment/target" if showing is TARGET else showing.marker], time_s)
        if showing is TARGET:
            self._logbook.note("target", time_s)
            return
        self._logbook.note(
            "picture", time_s, position=showing.position, marker=showing.marker, picture=str(showing.picture)
        )
        self.counts["pictures"] += 1

    def _dropped(self, time_s: float, frames: int) -> None:
        self._logbook.note("dropped", time_s, frames=frames)
        self.counts["dropped frames"] += frames

"""A live session: its threads, from waiting for its streams to its summary."""

import logging
import queue
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from contextvars import copy_context
from pathlib import Path
from typing import Any

from realtime.decoding.inputs import Control, Input, MarkBad, MarkGood, Note
from realtime.decoding.outputs import Applied
from realtime.eeg.own_streams import OWN_STREAMS
from realtime.eeg.rig import Rig
from realtime.eeg.stream import Source, StreamDescription
from realtime.epochs.path import require_fit, require_streamable
from realtime.errors import UserError
from realtime.live.feed import Feed
from realtime.live.marks import Marks, checked_note, left_marked
from realtime.live.remote import Remote
from realtime.live.run import Run
from realtime.live.snapshot import Snapshot, State
from realtime.live.status import StatusPublisher
from realtime.lsl.connections import Connections
from realtime.lsl.discovery import SEARCH_S
from realtime.lsl.session_outlets import SessionOutlets
from realtime.messages import heard_by, logger, muted
from realtime.scoring.summaries import Summary
from realtime.stimuli.table import StimulusTable
from realtime.store import layout
from realtime.store.controls import plain_control
from realtime.store.folder import SessionFolder
from realtime.store.identity import new_id
from realtime.store.ledger import Listener
from realtime.store.session import SavedSession
from realtime.store.settings import new_settings
from realtime.store.setup import Setup

log = logger(__name__)

_REFRESH_S = 0.1
_SYNC_S = 1.0


class LiveSession:
    """With no `setup` it only records, and notes its `table` and `participant`.

    With `resume` it carries on in the folder `out`, and waits for its `amplifier` if it has one. With a `remote` it
    obeys that stream's commands.

    A new folder is made only once a stream has passed its checks, so a mistake leaves nothing behind.
    `listeners` get each new record on the decoder's thread, once it is published, and must not keep it waiting.
    """

    def __init__(
        self,
        setup: Setup | None,
        rig: Rig,
        out: Path,
        *,
        resume: bool = False,
        amplifier: Source | None = None,
        table: StimulusTable | None = None,
        participant: str | None = None,
        remote: Remote | None = None,
    ) -> None:
        for name in {(name or "").partition("@")[0] for name in (rig.eeg, rig.markers)}.intersection(OWN_STREAMS):
            raise UserError(f"'{name}' is one of this program's own streams, and cannot be an input.")
        if setup is not None:
            require_streamable(setup.model.manifest.spec)
        if not resume:
            layout.require_unused(out)
        self.rig, self._out, self._setup, self._resumed, self._table = rig, out, setup, resume, table
        self._participant, self._remote, self._place = participant, remote, out.absolute()
        self.feed, self.summary = Feed(), Summary(counts={})
        self.listeners: list[Listener] = [self.feed.add_record]
        self._folder = SessionFolder(out, None) if resume else None
        self.id = new_id() if self._folder is None else self._folder.session_id
        self._requests: queue.SimpleQueue[Control] = queue.SimpleQueue()
        self._marks = Marks(left_marked(out) if resume else (), self._requests.put)
        self._stop = threading.Event()
        self._error: BaseException | None = None
        self._last_warning: str | None = None
        self._notes: list[str] = []
        self._amplifier = amplifier
        self._run: Run | None = None
        self._connections: Connections | None = None
        self.outlets: SessionOutlets | None = None
        self._thread = threading.Thread(target=self._guarded, args=(self._live,), name="session")

    @property
    def out(self) -> Path:
        """Its folder, which moves if the disk fails."""
        folder = self._folder
        return self._out if folder is None or folder.path == folder.safe.origin else folder.path

    @property
    def stage(self) -> tuple[Setup | None, int]:
        """The setup in force, and the trial after which its gallery took over."""
        return (self._setup, 0) if self._run is None or self._run.decoding is None else self._run.decoding.ledger.stage

    @property
    def setup(self) -> Setup | None:
        return self.stage[0]

    @property
    def ended(self) -> bool:
        return self._thread.ident is not None and not self._thread.is_alive()

    @property
    def hears_markers(self) -> bool:
        run = self._run
        return run is not None and run.acquisition.receiving and run.acquisition.markers is not None

    def start(self) -> None:
        self._thread.start()

    def request(self, control: Control) -> None:
        """Any thread may ask. It takes its place after the samples that have been recorded by then.

        A mark or a note that cannot be taken is a UserError, and changes nothing.
        """
        if isinstance(control, MarkBad | MarkGood | Note) and (self._stop.is_set() or self.ended):
            raise UserError("The session has ended, so it takes no more marks or notes.")
        if isinstance(control, MarkBad | MarkGood):
            spec = None if (setup := self.setup) is None else setup.model.manifest.spec
            self._marks.change(control, self.feed.started, spec)
        else:
            self._requests.put(checked_note(control) if isinstance(control, Note) else control)

    def use_amplifier(self, key: str) -> None:
        """Go on with one of the snapshot's `other_amplifiers`. Any thread may ask."""
        if (connections := self._connections) is not None and (stream := self._other_amplifiers().get(key)):
            log.info("The operator chose %s.", stream.full_name)
            connections.choose(key)

    def stop(self) -> None:
        """Ask the session to end. Any thread or signal handler may call it."""
        self._stop.set()

    def wait(self, timeout_s: float | None = None) -> bool:
        """True once the session has ended."""
        self._thread.join(timeout_s)
        return not self._thread.is_alive()

    def result(self) -> Summary:
        """Wait for the end, and give the summary or raise what ended the session."""
        self.wait()
        if self._error is not None:
            raise self._error
        return self.summary

    def snapshot(self, *, ended: bool = False) -> Snapshot:
        snapshot = Snapshot(
            State.FINISHED if ended or self.ended else State.WAITING,
            faults={} if self._error is None else {"session": str(self._error)},
            last_warning=self._last_warning,
            other_amplifiers={} if self._stop.is_set() else self._other_amplifiers(),
            marked=self._marks.bad,
        )
        return snapshot if self._run is None else self._run.snapshot(snapshot)

    def _other_amplifiers(self) -> dict[str, StreamDescription]:
        connections = self._connections
        return {} if connections is None else {found.uid: found.stream for found in connections.strangers}

    def _guarded(self, work: Callable[..., None], *arguments: Any) -> None:
        try:
            work(*arguments)
        except BaseException as error:
            self._error = self._error or error
            self._stop.set()

    def _beside(self, stack: ExitStack, name: str, work: Callable[..., None], *arguments: Any) -> None:
        """Run `work` on a thread. Its last argument is the event that ends it, which is set as the stack unwinds."""
        thread = threading.Thread(target=copy_context().run, args=(self._guarded, work, *arguments), name=name)
        thread.start()
        stack.callback(thread.join)
        stack.callback(arguments[-1].set)

    def _live(self) -> None:
        with heard_by(self._hear), ExitStack() as stack:
            outlets = self.outlets = SessionOutlets(self.id, decodes=self._setup is not None)
            stack.callback(outlets.close)
            log.info("The session's id is %s.", self.id)
            status = StatusPublisher(self.id, outlets, self._remote)
            stack.callback(lambda: status.update(self.snapshot(ended=True), self.setup))
            self._beside(stack, "status", status.run, lambda: (self.snapshot(), self.setup), threading.Event())
            if self._remote is not None:
                self._beside(stack, "commands", self._remote.listen, self.request, self._stop)
            control = None if self._remote is None else self._remote.stream
            connections = self._connections = Connections(self.rig, self._check, control, self._amplifier)
            stack.callback(setattr, self, "_connections", None)  # its inlets close with it
            self._beside(stack, "connections", _keep_connected, connections, self._stop)
            while connections.changes.empty() and not self._stop.wait(0.01):
                pass
            if self._error is None or self._folder is not None:
                self._guarded(self._record, connections, outlets)

    def _record(self, connections: Connections, outlets: SessionOutlets) -> None:
        with ExitStack() as stack:
            setup, folder = self._open()
            stack.enter_context(closing(folder))
            log.info("The session folder is %s.", self.out)
            saved = SavedSession.read(folder.path) if self._resumed else None
            if saved is not None:
                folder.save_settings(saved.settings.resumed_with(self.rig))
            run = self._run = Run(
                folder, setup, self.rig, saved, self.feed, self.listeners, outlets.publish, self._marks
            )
            stack.callback(self._finish, run)
            self._beside(stack, "keeper", _keep_safe, folder, threading.Event())
            self._beside(stack, "watch", run.watch.run, run.sight, threading.Event())
            while not self._stop.is_set() and not run.done:
                if not connections.changes.empty():
                    run.hand_over(run.acquisition.adopt(*connections.changes.get()))
                run.hand_over(self._requested())
                run.hand_over(run.acquisition.poll())
                self._note_amplifier(folder)
            self._stop.set()  # from here on a note is refused, not lost
            run.hand_over(run.acquisition.finish())
            run.hand_over([item for item in self._requested() if isinstance(item, MarkBad | MarkGood | Note)])

    def _requested(self) -> list[Input]:
        controls = [self._requests.get() for _ in range(self._requests.qsize())]
        for control in controls:
            if isinstance(control, MarkBad | MarkGood | Note):
                log.info("%s", " ".join(plain_control(Applied(control, 0)).in_words().split()))
        return [*controls]

    def _note_amplifier(self, folder: SessionFolder) -> None:
        """The one whose EEG came last is the one that `--resume` waits for."""
        if (started := self.feed.started) is None or (now := started.stream.source) == folder.settings.amplifier:
            return
        if (before := folder.settings.amplifier) is not None:
            self._notes.append(f"The operator chose the amplifier {now.full_name} in place of {before.full_name}.")
        folder.save_settings(folder.settings.model_copy(update={"amplifier": now}))

    def _finish(self, run: Run) -> None:
        self.summary = run.finish(self._notes)

    def _open(self) -> tuple[Setup | None, SessionFolder]:
        setup = self._setup
        if setup is not None and setup.needs_stream:
            # It was stopped before any EEG came, so there are no electrodes to learn from.
            self._table, self._participant, setup = setup.table, setup.participant, None
        if self._folder is None:
            settings = new_settings(setup, self.rig, self._table, participant=self._participant, given_id=self.id)
            self._folder = SessionFolder(self._place, settings, setup.model if setup else None)
        return setup, self._folder

    def _check(self, stream: StreamDescription) -> None:
        if self._setup is not None:
            self._setup = self._setup.for_stream(stream, self.rig)
        with muted():  # the Pipeline says the same when the stream starts
            require_fit(None if self._setup is None else self._setup.model.manifest.spec, stream, self.rig)

    def _hear(self, message: logging.LogRecord) -> None:
        self.feed.notices.append(message)
        if message.levelno >= logging.WARNING:
            self._last_warning = message.getMessage()
        if self._folder is not None:
            self._folder.append_message(message)


def _keep_connected(connections: Connections, stop: threading.Event) -> None:
    stop.wait(SEARCH_S)
    while not stop.is_set():
        connections.refresh()
        stop.wait(_REFRESH_S)


def _keep_safe(folder: SessionFolder, stop: threading.Event) -> None:
    while not stop.wait(_SYNC_S):
        for file in folder.files:
            file.sync()
        folder.safe.keep_safe()

"""`bicap.live`: a live session in the caller's own process."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from types import TracebackType
from typing import Any, Self, Unpack, overload

from bicap.api.arguments import File, LiveArguments, checked, options_from, path_in, refuse, rig_from
from bicap.api.decoding import files_from, participant_in, setup_from
from bicap.api.model import Model
from bicap.api.session import Session
from realtime.decoding.inputs import Continue, MarkBad, MarkGood, Note, Pause, Recalibrate
from realtime.decoding.records import Early, Record
from realtime.eeg.rig import Rig
from realtime.errors import UserError, listing
from realtime.live.remote import Remote
from realtime.live.session import LiveSession
from realtime.lsl.results import Mailbox
from realtime.stimuli.table import read_stimulus_table
from realtime.store.folder import require_not_left_behind, require_saved
from realtime.store.layout import default_folder
from realtime.store.reopening import setup_to_resume
from realtime.store.session import SavedSession
from realtime.store.setup import Setup

_NEED_A_MODEL = (
    "gallery",
    "calibration_trials",
    "method",
    "without",
    "freeze",
    "threshold",
    "trials",
    "align",
    "reject",
    "calibration_from",
)


class Running:
    """A live session that runs on threads of its own. Get one from `live`. Any thread may call its methods."""

    def __init__(self, session: LiveSession) -> None:
        self._session, self._mailbox = session, Mailbox()
        self.id: str = session.id
        session.listeners.append(self._mailbox.put)
        session.start()

    @property
    def folder(self) -> Path:
        return self._session.out

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._session.stop()
        (self._conclude if error is None else self._session.wait)()

    @overload
    def results(self, timeout: float | None = None) -> Iterator[Record]: ...
    @overload
    def results(self, timeout: float | None = None, *, early: bool) -> Iterator[Record | Early]: ...
    def results(self, timeout: float | None = None, *, early: bool = False) -> Iterator[Record | Early]:
        """Each record that has not been read yet, as it comes, until the session ends. `early` adds the early answers.

        With a `timeout` it also ends when none has come for that many seconds. The session goes on.
        """
        records = self._mailbox.read(lambda: self._session.ended, timeout)
        yield from (record for record in records if early or not isinstance(record, Early))
        if self._session.ended:
            self._conclude()

    def pause(self) -> None:
        """Drop the trials whose onset is from now on, until `resume`. Recording goes on."""
        self._session.request(Pause())

    def resume(self) -> None:
        self._session.request(Continue())

    def recalibrate(self) -> None:
        """The next trials form a new calibration window."""
        self._session.request(Recalibrate())

    def set_gallery(self, gallery: File | None) -> None:
        """Rank against another gallery file, or with None the model's own."""
        if (setup := self._session.setup) is None:
            raise UserError("This session has no model, so it has no gallery.")
        self._session.request(setup.candidates_at(None if gallery is None else Path(gallery)))

    def mark_bad(self, electrode: str) -> None:
        """From the next trial on, the other electrodes stand in for this one. It is still recorded."""
        self._session.request(MarkBad(electrode))

    def mark_good(self, electrode: str) -> None:
        self._session.request(MarkGood(electrode))

    def note(self, text: str) -> None:
        """Keep a remark in the session's folder, with the trial after which it came."""
        self._session.request(Note(text))

    @property
    def faults(self) -> dict[str, str]:
        """What is wrong now, in words, by the part at fault: as `bicap-status` has it."""
        return self._session.snapshot().faults

    @property
    def other_amplifiers(self) -> list[str]:
        """The other EEG streams on the network, while the session's own amplifier is missing."""
        return [stream.full_name for stream in self._session.snapshot().other_amplifiers.values()]

    def use_amplifier(self, name: str) -> None:
        """Go on with one of the `other_amplifiers`: as it is listed there, or by its name, name@host or source ID."""
        others = self._session.snapshot().other_amplifiers
        keys = [key for key, stream in others.items() if name == stream.full_name or stream.answers_to(name)]
        if len(keys) != 1:
            found = listing(stream.full_name for stream in others.values()) or "none"
            raise UserError(f"{len(keys)} of the amplifiers on offer answer to '{name}'. On offer: {found}.")
        self._session.use_amplifier(keys[0])

    def stop(self) -> Session:
        """End the session, wait until its folder is complete, and open that. Leaving a `with` block ends it too."""
        self._session.stop()
        self._conclude()
        return Session(self.folder)

    def _conclude(self) -> None:
        require_saved(self._session.result(), self.folder)


def live(model: Model | File | None = None, **arguments: Unpack[LiveArguments]) -> Running:
    """Record EEG from Lab Streaming Layer and decode it. With no model it only records, unless it may `learn`.

    It returns at once, and the session waits for its streams.
    """
    return Running(live_session(model, arguments))


def live_session(model: Model | File | None, arguments: Mapping[str, Any]) -> LiveSession:
    """A session that has not been started."""
    given = checked(LiveArguments, arguments)
    rig, out = rig_from(given), path_in(given, "out") or default_folder()
    if (folder := path_in(given, "resume")) is not None:
        refuse(given, ("out", "calibration_from"), "a resumed session keeps its folder and its fit")
        saved = SavedSession.read(folder)
        require_not_left_behind(saved.summary, folder)
        if (who := participant_in(given)) and who.casefold() != (saved.settings.participant or "").casefold():
            raise UserError(f"The session {folder} was not started for participant '{who}'. Start a new one.")
        setup, change = setup_to_resume(
            saved, files_from(model, given), options_from(given), given.get("device", "auto")
        )
        amplifier, rig = saved.settings.amplifier_to_await(rig.eeg), rig.over(saved.settings.last_rig)
        remote = _remote(given, rig, setup if setup is None or change is None else setup.using(change))
        session = LiveSession(setup, rig, folder, resume=True, amplifier=amplifier, remote=remote)
        if change is not None:
            session.request(change)
        return session
    if model is not None or given.get("learn"):
        setup = setup_from(model, given)
        return LiveSession(setup, rig, out, remote=_remote(given, rig, setup))
    refuse(given, _NEED_A_MODEL, "with no --model and no --learn the session only records")
    table = None if (path := path_in(given, "stimuli")) is None else read_stimulus_table(path)
    return LiveSession(None, rig, out, table=table, participant=participant_in(given), remote=_remote(given, rig, None))


def _remote(given: LiveArguments, rig: Rig, setup: Setup | None) -> Remote | None:
    if setup is None:
        refuse(given, ("galleries",), "the session only records")
    if (stream := given.get("control")) is None:
        refuse(given, ("galleries",), "only a command on the --control stream changes to one")
        return None
    return Remote(stream, rig, setup, [Path(path) for path in given.get("galleries") or ()])

"""`live --control`: commands from an LSL stream. None of them can name a file."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from realtime.decoding.inputs import Candidates, Continue, Control, MarkBad, MarkGood, Note, Pause, Recalibrate
from realtime.eeg.own_streams import OWN_STREAMS
from realtime.eeg.rig import Rig
from realtime.errors import UserError, listing
from realtime.lsl.library import pylsl
from realtime.lsl.text_streams import open_inlets
from realtime.messages import logger
from realtime.store.setup import Setup

log = logger(__name__)

OWN_GALLERY = "model"
_CONTROLS: dict[str, Control] = {"pause": Pause(), "resume": Continue(), "recalibrate": Recalibrate()}
_WITH_WORDS: dict[str, Callable[[str], Control]] = {"bad": MarkBad, "good": MarkGood, "note": Note}
_MOST_LOGGED = 1000


class Remote:
    """`stream` is a name, a name@host or a source ID. `galleries` are files beside the setup's own and the model's."""

    def __init__(self, stream: str, rig: Rig, setup: Setup | None, galleries: Sequence[Path] = ()) -> None:
        if not stream.strip() or stream.partition("@")[0] in OWN_STREAMS or stream in (rig.eeg, rig.markers):
            raise UserError(f"--control needs a stream of its own, which your script publishes, not '{stream}'.")
        self.stream, self.connected = stream, False
        self.obeyed = self.ignored = 0
        self._galleries = {} if setup is None else _by_name(setup, galleries)
        self._commands = {} if setup is None else _CONTROLS | {f"gallery {n}": g for n, g in self._galleries.items()}

    def listen(self, request: Callable[[Control], None], stop: threading.Event) -> None:
        """Until `stop` is set, which a command can do. The sender may start late, and start again."""
        confused = False
        for inlets in open_inlets(self._is_wanted, stop):
            if len(inlets) > 1 and not confused:
                hosts = listing(inlet.host for inlet in inlets)
                log.warning(
                    "Several streams are named '%s', on %s. None is obeyed until one is left.", self.stream, hosts
                )
            if not (confused := len(inlets) > 1) and inlets:
                for text in inlets.pop().texts(stop, self._connect):
                    self._obey(text, request, stop)
                if self.connected and not stop.is_set():
                    log.info("The control stream '%s' has gone. The session goes on.", self.stream)
                self.connected = False

    def _is_wanted(self, info: pylsl.StreamInfo) -> bool:
        names = (info.name(), f"{info.name()}@{info.hostname()}", info.source_id())
        return self.stream in names and info.name() not in OWN_STREAMS

    def _connect(self) -> None:
        self.connected = True
        log.info("Commands come from '%s'.", self.stream)

    def _obey(self, text: str, request: Callable[[Control], None], stop: threading.Event) -> None:
        command = _plain(text)
        verb, _, words = command.partition(" ")
        if verb in _WITH_WORDS and words:
            try:
                request(_WITH_WORDS[verb](text.split(maxsplit=1)[1]))
                self.obeyed += 1
            except UserError as error:
                self._ignore(f"The command {text!r:.80} is ignored. {error}")
        elif command == "stop" or command in self._commands:
            log.info("Command: %s.", command)
            self.obeyed += 1
            if command == "stop":
                stop.set()
            else:
                request(self._commands[command])
        else:
            known = listing([*self._commands, "stop", "bad ELECTRODE", "good ELECTRODE", "note TEXT"], most=20)
            self._ignore(f"The unknown command {text!r:.80} is ignored. This session obeys: {known}.")

    def _ignore(self, why: str) -> None:
        self.ignored += 1
        if self.ignored <= _MOST_LOGGED:
            log.warning("%s", why)


def _plain(text: str) -> str:
    return " ".join(text.split()).casefold()


def _by_name(setup: Setup, paths: Sequence[Path]) -> dict[str, Candidates]:
    """All are loaded now, so that a mistake shows at the start and a change takes no time."""
    first = setup.candidates
    galleries = {OWN_GALLERY: first if first.path is None else setup.candidates_at(None)}
    named = {} if first.path is None else {Path(first.path): first}
    for path, candidates in (named | {path: setup.candidates_at(path) for path in paths}).items():
        if galleries.setdefault(name := _plain(path.stem), candidates).sha256 != candidates.sha256:
            raise UserError(f"A command could not tell {path} from another gallery called '{name}'. Rename it.")
    return galleries

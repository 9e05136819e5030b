"""The operator's marks on electrodes and notes, checked before a session takes them."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from pathlib import Path

from realtime.decoding.inputs import Control, MarkBad, MarkGood, Note, Started, marked_after
from realtime.eeg.channels import electrode_key, electrode_name, is_electrode
from realtime.epochs.montage import Montage
from realtime.epochs.spec import EpochSpec
from realtime.errors import UserError, listing
from realtime.learning.blank import spec_for
from realtime.messages import muted
from realtime.store.journal import read_journal

LONGEST_NOTE = 2000


class Marks:
    """`bad` are the electrodes that are marked, as far as has been asked for. Any thread may ask."""

    def __init__(self, bad: tuple[str, ...], submit: Callable[[Control], None]) -> None:
        self.bad = self.at_start = bad
        self._submit, self._lock = submit, threading.Lock()

    def change(self, mark: MarkBad | MarkGood, started: Started | None, spec: EpochSpec | None) -> None:
        """A session that only records has no `spec`. A mark that changes nothing is not passed on."""
        if started is None:
            raise UserError("No EEG has come yet, so no electrode can be marked. Use --bad to mark one from the start.")
        stream, rig = started.stream, started.rig
        with muted():
            montage = Montage(spec or spec_for(stream, rig), rig.apply(stream), rig)
        name = _spelled(mark.electrode, started, (*(montage.names[slot] for slot in montage.slots), *self.bad))
        if electrode_key(name) in bad_from_the_start(started):
            if isinstance(mark, MarkGood):
                raise UserError(f"{name} is ruled out by --bad or by its stream. To use it, start again without that.")
            return
        with self._lock:
            montage.mark(bad := marked_after(self.bad, mark := type(mark)(name)))
            if isinstance(mark, MarkBad) and not montage.has_enough:
                raise UserError(
                    f"{name} cannot be marked bad: at least {montage.fewest_unmarked} of the {len(montage.slots)} "
                    f"electrodes in use must remain. Mend its contact, or mark another good again (marked: "
                    f"{listing(self.bad) or 'none'})."
                )
            if len(bad) != len(self.bad):
                self.bad = bad
                self._submit(mark)


def bad_from_the_start(started: Started) -> set[str]:
    """The keys of the electrodes that the rig or the stream itself calls bad."""
    declared = (channel.label for channel in started.rig.apply(started.stream).channels if channel.bad)
    return set(map(electrode_key, (*started.rig.bad, *declared)))


def left_marked(folder: Path) -> tuple[str, ...]:
    """The electrodes that were marked bad when the session in this folder ended."""
    with suppress(UserError):  # catching up reports a damaged journal
        return reduce(marked_after, (entry.item for run in read_journal(folder).values() for entry in run), ())
    return ()


def checked_note(note: Note) -> Note:
    if not isinstance(note.text, str) or not (text := note.text.strip()):
        raise UserError(f"A note needs some text, unlike {note.text!r:.40}.")
    if len(text) > LONGEST_NOTE:
        raise UserError(f"A note has up to {LONGEST_NOTE} characters, and this has {len(text)}. Split it.")
    return Note(text.encode(errors="replace").decode())


def _spelled(electrode: object, started: Started, others: tuple[str, ...]) -> str:
    """As the stream spells it."""
    own = (electrode_name(c.label) for c in started.rig.apply(started.stream).channels if is_electrode(c))
    names = {electrode_key(name): name for name in (*others, *own)}
    if not isinstance(electrode, str) or electrode_key(electrode) not in names:
        raise UserError(
            f"'{started.stream.name}' has no electrode {electrode!r:.40}. It has {listing(names.values(), most=64)}."
        )
    return names[electrode_key(electrode)]

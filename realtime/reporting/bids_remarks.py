"""The operator's marks on electrodes and notes, at their places in the stretches of a live session's EEG."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from realtime.decoding.inputs import MarkBad, MarkGood, Note, marked_after
from realtime.eeg.channels import electrode_key
from realtime.errors import UserError
from realtime.messages import logger
from realtime.store.journal import Entry, NextStream, read_journal

log = logger(__name__)


@dataclass(frozen=True)
class Remark:
    """It came after `row` samples of its stretch."""

    row: int
    item: MarkBad | MarkGood | Note


def remarks_in(recording: Path) -> list[list[Remark]]:
    """A list for each stretch of the file, if it lies in a live session's folder."""
    try:
        return _by_stretch(read_journal(recording.parent).get(recording.name, []))
    except UserError as error:
        log.warning("%s The EEG is exported without its marks and notes.", error)
        return []


def _by_stretch(entries: list[Entry]) -> list[list[Remark]]:
    """Each begins with the marks that stand by then. The first also has the notes from before any EEG."""
    stretches, early, marked = list[list[Remark]](), list[Remark](), tuple[str, ...]()
    for entry in entries:
        marked = marked_after(marked, item := entry.item)
        if isinstance(item, NextStream):
            stretches.append([*(Remark(0, MarkBad(name)) for name in marked), *([] if stretches else early)])
        elif stretches and isinstance(item, MarkBad | MarkGood | Note):
            stretches[-1].append(Remark(entry.after_samples, item))
        elif isinstance(item, Note):
            early.append(Remark(0, item))
    return stretches


def marked_rows(remarks: Iterable[Remark], count: int) -> dict[str, list[range]]:
    """By electrode key, the rows for which it was marked bad, of the `count` that the stretch has."""
    found: defaultdict[str, list[range]] = defaultdict(list)
    for remark in remarks:
        if isinstance(remark.item, MarkBad):
            found[electrode_key(remark.item.electrode)].append(range(min(remark.row, count), count))
        elif isinstance(remark.item, MarkGood) and (spans := found[electrode_key(remark.item.electrode)]):
            spans[-1] = range(spans[-1].start, min(remark.row, count))
    return found

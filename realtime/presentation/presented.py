"""Which of a marker's several pictures a trial showed. Only the presenter's log knows."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from realtime.decoding.records import Trial
from realtime.errors import UserError
from realtime.presentation.logbook import folder_beside, read_events
from realtime.store.layout import is_session
from realtime.store.settings import read_settings

_SAME_ONSET_S = 0.03


class Presented:
    """From the log beside a live session, or beside the sessions that it was decoded from. There may be none."""

    def __init__(self, folder: Path) -> None:
        self._showings: defaultdict[str, list[tuple[float, str]]] = defaultdict(list)
        with suppress(UserError, OSError, KeyError, TypeError):
            for marker, onset_s, picture in _logged(folder.resolve()):
                self._showings[marker].append((onset_s, picture))
        for showings in self._showings.values():
            showings.sort()

    def picture(self, trial: Trial, among: tuple[Path, ...]) -> Path | None:
        """`among` are the marker's pictures where they are now."""
        showings = self._showings.get(trial.marker, [])
        place = bisect_left(showings, (trial.onset_s - _SAME_ONSET_S, ""))
        if place == len(showings) or showings[place][0] > trial.onset_s + _SAME_ONSET_S:
            return None
        logged = PureWindowsPath(showings[place][1])
        named = [path for path in among if path.name == logged.name]
        named = named if len(named) < 2 else [path for path in named if path.parent.name == logged.parent.name]
        return named[0] if len(named) == 1 else None


def _logged(session: Path) -> Iterator[tuple[str, float, str]]:
    settings = read_settings(session)
    for source in filter(is_session, map(Path, settings.recordings)):
        yield from _logged(source) if source != session else ()
    if (beside := folder_beside(session)).is_dir():
        offset_s = settings.rig.display_offset_ms / 1000
        for event in read_events(beside):
            if event["event"] == "picture":
                yield event["marker"], event["time"] + offset_s, event["picture"]

"""`controls.jsonl`: what the experimenter did during a session, and which gallery held for which trials."""

from dataclasses import asdict
from enum import StrEnum

from realtime.decoding.inputs import Candidates, Continue, MarkBad, MarkGood, Note, Pause, Recalibrate
from realtime.decoding.outputs import Applied
from realtime.models.archive import Frozen
from realtime.scoring.accuracy import pictures_seen
from realtime.store.setup import Setup


class Action(StrEnum):
    PAUSE = "pause"
    CONTINUE = "continue"
    RECALIBRATE = "recalibrate"
    GALLERY = "gallery"
    MARK_BAD = "mark_bad"
    MARK_GOOD = "mark_good"
    NOTE = "note"


_ACTIONS = {
    Pause: Action.PAUSE,
    Continue: Action.CONTINUE,
    Recalibrate: Action.RECALIBRATE,
    MarkBad: Action.MARK_BAD,
    MarkGood: Action.MARK_GOOD,
    Note: Action.NOTE,
}


class Stage(Frozen):
    """A gallery that was in use, with all that a report needs to score it. No `path` means the model's own."""

    path: str | None
    sha256: str | None
    candidates: int
    pictures_seen: str
    truth: dict[str, str]


class Control(Frozen):
    """It took effect after trial `after_trial`. The first control of a session that decodes names its first gallery.

    A mark has its `electrode`, and a note its `text`.
    """

    after_trial: int
    action: Action
    stage: Stage | None = None
    electrode: str | None = None
    text: str | None = None

    def in_words(self) -> str:
        """Plain text, which may hold the user's own."""
        return {
            Action.PAUSE: "Paused",
            Action.CONTINUE: "Continued",
            Action.RECALIBRATE: "Recalibrated",
            Action.GALLERY: f"Gallery of {self.stage and self.stage.candidates} candidates",
            Action.MARK_BAD: f"{self.electrode} marked bad",
            Action.MARK_GOOD: f"{self.electrode} marked good again",
            Action.NOTE: f"Note: {self.text}",
        }[self.action]


def plain_control(applied: Applied) -> Control:
    """Of any control but a change of gallery."""
    details = asdict(applied.control) if isinstance(applied.control, MarkBad | MarkGood | Note) else {}
    return Control(after_trial=applied.after_trial, action=_ACTIONS[type(applied.control)], **details)


def noted_control(applied: Applied, setup: Setup) -> Control:
    """`setup` is the one in force once the control has taken effect."""
    if not isinstance(applied.control, Candidates):
        return plain_control(applied)
    gallery = setup.gallery
    seen = pictures_seen(gallery.seen[gallery.columns[name]] for name in setup.truth.values())
    stage = Stage(
        path=setup.candidates.path,
        sha256=setup.candidates.sha256,
        candidates=len(gallery.ids),
        pictures_seen=setup.learning or seen,
        truth=setup.truth,
    )
    return Control(after_trial=applied.after_trial, action=Action.GALLERY, stage=stage)


def last_stage(controls: list[Control]) -> Control:
    stages = [control for control in controls if control.stage is not None]
    return stages[-1] if stages else Control(after_trial=0, action=Action.GALLERY)

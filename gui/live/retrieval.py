"""The picture that was shown, beside the ones that were retrieved."""

from dataclasses import replace
from pathlib import Path

from PyQt6.QtWidgets import QGridLayout, QWidget

from gui.live.card import Card, Face
from gui.live.firming import Firming
from gui.live.pictures import Pictures
from gui.widgets import Panel, Text
from realtime.decoding.records import TOP, Answer, Early, Revision, Trial
from realtime.store.catalogue import is_refused

_LARGE, _SMALL = 10, 6
_GAP_PX = 12
_LEGEND = "Under each picture are its score, and the probability that it was the one shown."


class RetrievalPanel(Panel):
    """With `early` and `revised` it has a card for those answers too."""

    def __init__(self, pictures: Pictures, *, early: bool, revised: bool = False) -> None:
        body = QWidget()
        super().__init__("Retrieved pictures", body)
        self._pictures, self._catalogue = pictures, pictures.catalogue
        self.remark.setText("They appear once the calibration window is full.")
        self.shown, self.pooled, self.firming, self.early, self.revised = Card(), Card(), Firming(), Card(), Card()
        self.ranking = [Card() for _ in range(min(TOP, self._catalogue.candidates))]
        self.early_heading, self._pooled_heading = _heading("Early answer"), _heading("Accumulated")
        self._revised_heading = _heading("Revised")
        alone = _heading(f"{'Final' if early else 'Single-trial'} answer, and the next best")
        table = bool(self._catalogue.labels)
        offered: list[tuple[bool, Text, list[QWidget]]] = [
            (table or not self.ranking, _heading("Shown"), [self.shown]),
            (bool(self.ranking), alone, [*self.ranking]),
            (table and bool(self.ranking), self._pooled_heading, [self.pooled, self.firming]),
            (revised, self._revised_heading, [self.revised]),
            (early, self.early_heading, [self.early]),
        ]
        groups = [(heading, widgets) for wanted, heading, widgets in offered if wanted]
        grid, column = QGridLayout(body), 0
        grid.setContentsMargins(0, 4, 0, 0)
        grid.setRowStretch(1, 1)
        for heading, widgets in groups:
            grid.addWidget(heading, 0, column, 1, len(widgets))
            for place, widget in enumerate(widgets):
                grid.addWidget(widget, 1, column + place)
                grid.setColumnStretch(column + place, _SMALL if place else _LARGE)
            column += len(widgets) + 1
            grid.setColumnMinimumWidth(column - 1, _GAP_PX * (heading is not groups[-1][0]))
        grid.setColumnStretch(column - 1, 0 if self.ranking else TOP * _LARGE)

    def show_early(self, early: Early | None, trial: Trial | None) -> None:
        """Its frame is dotted until it has its `trial` record. At a fast pace it is ahead of the other cards."""
        if early is None:
            self.early_heading.setText("No early answer")
            self.early.show_face(Face())
            return
        name = early.top[0]
        self.early_heading.setText(f"Early: trial {early.trial}")
        detail = f"{early.confidence:.0%} · {f'at {early.after_ms:.0f} ms' if trial is None else _fate(early, trial)}"
        right = self._catalogue.is_right(name, early.marker)
        self.early.show_face(Face(name, detail, self._pictures.candidate(name), early.confidence, right, trial is None))

    def show_revision(self, revision: Revision | None) -> None:
        self._revised_heading.setText("Not revised" if revision is None else "Revised")
        if revision is None:
            self.revised.show_face(Face())
            return
        name = revision.top[0]
        right = self._catalogue.is_right(name, revision.marker)
        self.revised.show_face(
            Face(name, _repetitions(revision.repetitions), self._pictures.candidate(name), None, right)
        )

    def show_trial(self, trial: Trial, course: list[Answer], early: Early | None, note: str = "") -> None:
        """`course` has the stimulus's accumulated answers up to this trial."""
        marker, pooled = trial.marker, trial.accumulated
        before = "" if early is None else f" (early answer {_fate(early, trial)})"
        self.title.setText(_verdict(trial) + before)
        mended = f" Interpolated: {', '.join(trial.interpolated)}." if trial.interpolated else ""
        self.remark.setText((note or _LEGEND * (trial.answer is not None)) + mended)
        self.shown.show_face(
            Face(self._catalogue.shown_name(marker), self._about(marker), self._pictures.shown(marker))
        )
        for rank, card in enumerate(self.ranking):
            card.show_face(self._face(trial.answer, rank, marker))
        self.pooled.show_face(self._face(pooled, 0, marker))
        self.firming.show_steps([(step.confidence, self._catalogue.is_right(step.top[0], marker)) for step in course])
        count = "" if pooled is None else f": {_repetitions(pooled.repetitions)}{', settled' * pooled.settled}"
        self._pooled_heading.setText(f"Accumulated{count}")

    def show_file(self, marker: str, file: Path) -> None:
        """The very picture that was shown, of a marker that has several."""
        self.shown.show_face(replace(self.shown.face, detail=file.name, picture=self._pictures.shown(marker, file)))

    def show_nothing(self, why: str) -> None:
        self.title.setText(why)
        self.remark.clear()
        self._pooled_heading.setText("Accumulated")
        self.firming.show_steps([])
        self.show_early(None, None)
        self.show_revision(None)
        for card in (self.shown, *self.ranking, self.pooled):
            card.show_face(Face())

    def show_overtaken(self, showing: Trial, latest: Trial) -> None:
        """The cards hold the trial `showing`, and none since has had an answer."""
        count = latest.number - showing.number
        since = f" None of the {count} trials since has an answer." if count > 1 else ""
        self.title.setText(_verdict(latest))
        self.remark.setText(f"The dimmed pictures are those of trial {showing.number}.{since}")
        self.firming.dim()
        for card in (self.shown, *self.ranking, self.pooled):
            card.dim()

    def _about(self, marker: str) -> str:
        catalogue = self._catalogue
        if marker not in catalogue.labels:
            return ""
        if marker not in catalogue.truth and catalogue.candidates:
            return "not in the gallery"
        count = len(catalogue.files.get(marker, ()))
        return f"one of {count} pictures" if count > 1 else f"marker {marker}"

    def _face(self, answer: Answer | None, rank: int, marker: str) -> Face:
        """Only the first is an answer, so no other is marked as wrong."""
        if answer is None or rank >= len(answer.top):
            return Face()
        name, probability = answer.top[rank], answer.probabilities[rank]
        detail, right = f"{answer.scores[rank]:.2f} · {probability:.0%}", self._catalogue.is_right(name, marker)
        return Face(name, detail, self._pictures.candidate(name), probability, (right or None) if rank else right)


def _heading(text: str) -> Text:
    return Text(text, faint=True, elide=True)


def _repetitions(count: int) -> str:
    return f"{count} repetition{'s' * (count > 1)}"


def _fate(early: Early, trial: Trial) -> str:
    if trial.answer is None:
        return "withdrawn"
    return "confirmed" if trial.answer.top[0] == early.top[0] else "replaced"


def _verdict(trial: Trial) -> str:
    if (answer := trial.answer) is None:
        return f"Trial {trial.number} {'was refused' if is_refused(trial) else 'has no answer'}: {trial.reason}"
    return f"Trial {trial.number}: {'undecided, at best ' * answer.undecided}{answer.top[0]}"

"""The picture that was shown, beside the ones that were retrieved."""

from PyQt6.QtWidgets import QGridLayout, QWidget

from gui.card import Card, Face
from gui.pictures import Pictures
from gui.widgets import Panel, Text
from realtime.decoding.records import TOP, Answer, Trial
from realtime.session.setup import Setup


class RetrievalPanel(Panel):
    def __init__(self, setup: Setup, pictures: Pictures) -> None:
        body = QWidget()
        super().__init__("Retrieved pictures", body)
        self._setup, self._pictures = setup, pictures
        self.remark.setText("They appear once the calibration window is full.")
        self.shown, self.pooled = Card(), Card()
        self.ranking = [Card() for _ in range(min(TOP, len(setup.gallery.ids)))]
        self._pooled_heading = Text("Over repetitions", faint=True, elide=True)
        grid = QGridLayout(body)
        grid.setContentsMargins(0, 4, 0, 0)
        grid.addWidget(Text("From this trial alone, best first", faint=True, elide=True), 0, 2, 1, len(self.ranking))
        for column, card in enumerate(self.ranking, 2):
            grid.addWidget(card, 1, column)
            grid.setColumnStretch(column, 10)
        if setup.table is not None:
            last = len(self.ranking) + 3
            for column, heading, card in (
                (0, Text("Shown", faint=True, elide=True), self.shown),
                (last, self._pooled_heading, self.pooled),
            ):
                grid.addWidget(heading, 0, column)
                grid.addWidget(card, 1, column)
                grid.setColumnStretch(column, 10)
            for gap in (1, last - 1):
                grid.setColumnMinimumWidth(gap, 16)

    def show_trial(self, trial: Trial, note: str = "") -> None:
        truth, answer, pooled = self._setup.truth.get(trial.marker), trial.answer, trial.accumulated
        verdict = f"{trial.status}: {trial.reason}" if answer is None else _verdict(answer)
        self.title.setText(f"Trial {trial.number}: {verdict}")
        self.remark.setText(note or "Under each picture are its score, and the probability that it was the one shown.")
        self.shown.show_face(
            Face(self._pictures.shown_name(trial.marker), self._about(trial.marker), self._pictures.shown(trial.marker))
        )
        for rank, card in enumerate(self.ranking):
            card.show_face(self._face(answer, rank, truth))
        self.pooled.show_face(self._face(pooled, 0, truth))
        if pooled is not None:
            count = f"{pooled.repetitions} repetition" + ("" if pooled.repetitions == 1 else "s")
            self._pooled_heading.setText(f"Over {count}" + (": settled" if pooled.settled else ""))

    def _about(self, marker: str) -> str:
        table = self._setup.table
        if table is None or marker not in table.stimuli:
            return ""
        if marker not in self._setup.truth:
            return "not in the gallery"
        count = len(table.stimuli[marker].pictures)
        return f"marker {marker}" if count == 1 else f"one of {count} pictures"

    def _face(self, answer: Answer | None, rank: int, truth: str | None) -> Face:
        if answer is None or rank >= len(answer.top):
            return Face()
        name, probability = answer.top[rank], answer.probabilities[rank]
        detail = f"{answer.scores[rank]:.2f} · {probability:.0%}"
        return Face(name, detail, self._pictures.candidate(name), probability, right=name == truth)


def _verdict(answer: Answer) -> str:
    return f"undecided, at best {answer.top[0]}" if answer.undecided else answer.top[0]

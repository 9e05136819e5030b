"""The live window's pictures and wall, as they stood at any trial."""

from PyQt6.QtWidgets import QStackedWidget

from gui.live.firming import MOST_BARS
from gui.live.pictures import Pictures
from gui.live.retrieval import RetrievalPanel
from gui.live.wall import WallPanel
from realtime.decoding.records import Trial
from realtime.presentation.presented import Presented
from realtime.replay.review import Review
from realtime.store.catalogue import Catalogue


class Answers:
    """Each gallery has its own panels, which are made when one of its trials is first shown."""

    def __init__(self, review: Review) -> None:
        self._review, self._presented = review, Presented(review.saved.folder)
        self._panels: dict[Catalogue, tuple[RetrievalPanel, WallPanel]] = {}
        self.retrievals, self.walls = QStackedWidget(), QStackedWidget()
        self.retrieval, self.wall = self._use(review.catalogue(None))

    def show_trial(self, trial: Trial) -> None:
        review, early = self._review, self._review.early.get(trial.number)
        self.retrieval, self.wall = self._use(review.catalogue(trial))
        done = " · ".join(control.in_words() for control in review.actions_after(trial))
        self.retrieval.show_trial(trial, review.course(trial, MOST_BARS), early, done and f"After this trial: {done}")
        files = review.catalogue(trial).files.get(trial.marker, ())
        if len(files) > 1 and (file := self._presented.picture(trial, files)) is not None:
            self.retrieval.show_file(trial.marker, file)
        self.retrieval.show_early(early, trial)
        self.retrieval.show_revision(review.revisions.get(trial.number))
        self.wall.clear()
        self.wall.add(review.latest_of(list(self.wall.tiles.places), trial))

    def show_nothing(self, why: str) -> None:
        self.retrieval.show_nothing(why)
        self.wall.clear()

    def _use(self, catalogue: Catalogue) -> tuple[RetrievalPanel, WallPanel]:
        if catalogue not in self._panels:
            pictures = Pictures(catalogue)
            retrieval = RetrievalPanel(pictures, early=bool(self._review.early), revised=bool(self._review.revisions))
            self._panels[catalogue] = (retrieval, wall := WallPanel(pictures))
            self.retrievals.addWidget(retrieval)
            self.walls.addWidget(wall)
        retrieval, wall = self._panels[catalogue]
        self.retrievals.setCurrentWidget(retrieval)
        self.walls.setCurrentWidget(wall)
        return retrieval, wall

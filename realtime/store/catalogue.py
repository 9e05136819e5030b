"""The names and pictures that go with one gallery's trials. A finished session has them without its model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from realtime.decoding.records import Trial
from realtime.epochs.outcomes import Status
from realtime.models.gallery import Gallery
from realtime.stimuli.table import StimulusTable
from realtime.store.settings import labels_of
from realtime.store.setup import Setup


@dataclass(frozen=True, eq=False)
class Catalogue:
    """`truth`, `labels` and `files` give a marker's candidate in the gallery, its name in the table, and its pictures.

    A session with no table has no `labels`. `files` and the candidates' `thumbnails` are empty if they have gone.
    """

    candidates: int
    truth: dict[str, str]
    labels: dict[str, str]
    files: dict[str, tuple[Path, ...]]
    thumbnails: dict[str, bytes]

    @classmethod
    def of(cls, setup: Setup) -> Self:
        labels = {} if setup.table is None else labels_of(setup.table)
        return cls(len(setup.gallery.ids), setup.truth, labels, files_in(setup.table), thumbnails_in(setup.gallery))

    def shown_name(self, marker: str) -> str:
        return self.truth.get(marker) or self.labels.get(marker) or f"marker {marker}"

    def is_right(self, name: str, marker: str) -> bool | None:
        """None if the gallery does not hold what that marker showed."""
        return name == self.truth[marker] if marker in self.truth else None


def is_refused(trial: Trial) -> bool:
    """The first trials of a session that learns from nothing have no answer either, and are not refused."""
    return trial.status in (Status.REJECTED, Status.DROPPED)


def files_in(table: StimulusTable | None) -> dict[str, tuple[Path, ...]]:
    return {} if table is None else {marker: stimulus.pictures for marker, stimulus in table.stimuli.items()}


def thumbnails_in(gallery: Gallery | None) -> dict[str, bytes]:
    return {} if gallery is None else dict(zip(gallery.ids, gallery.thumbnails, strict=True))

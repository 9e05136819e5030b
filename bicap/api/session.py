"""`bicap.open_session`, and the session that it and `bicap.decode` give."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bicap.api.arguments import File, as_path
from realtime.decoding.records import Early, Record
from realtime.eeg.rig import Rig
from realtime.errors import UserError
from realtime.recordings.data import Data
from realtime.replay.cutting import cut_again
from realtime.scoring.summaries import Summary
from realtime.scoring.trial_table import TrialRow
from realtime.store.layout import LOG
from realtime.store.recount import table_of
from realtime.store.scores import Scores
from realtime.store.session import SavedSession

if TYPE_CHECKING:
    import mne
    import pandas as pd


_BETWEEN_RECORDINGS_S = 60.0


class Session:
    """A session's results. Get one from `decode` or `open_session`.

    `folder` is None for a session that `decode` did not keep. `records` are its trial records and revisions in
    order, and `early` its early answers. `summary` is None if it was killed or is still running, and
    `messages` is its log.
    """

    def __init__(self, folder: Path, unsaved: list[Data] | None = None) -> None:
        self._saved, self._unsaved = SavedSession.read(folder.resolve()), unsaved
        self.folder: Path | None = folder if unsaved is None else None
        self.records: list[Record] = self._saved.records
        self.id: str = self._saved.settings.id
        self.early: list[Early] = self._saved.early()
        self.summary: Summary | None = self._saved.summary
        log = (folder / LOG).read_text("utf-8", "replace") if (folder / LOG).exists() else ""
        self.messages: list[str] = log.splitlines()
        if unsaved is not None:
            self._scores  # noqa: B018  The folder is about to go.

    def __repr__(self) -> str:
        return f"<bicap.Session: {len(self._saved.trials)} trials" + (f" in {self.folder}>" if self.folder else ">")

    @cached_property
    def scores(self) -> np.ndarray:
        """Each trial's own scores (trials × candidates), higher for a better match. A refused trial's are NaN."""
        numbers, values = np.array([trial.number for trial in self._saved.trials], int), self._scores.values
        return values if len(numbers) == len(values) else values[numbers - 1]

    @property
    def candidates(self) -> list[str]:
        """The ids of the columns of `scores`."""
        return self._scores.candidates

    def to_dataframe(self) -> "pd.DataFrame":
        """One row per trial record, in the order of `scores`."""
        import pandas as pd

        frame = pd.DataFrame(table_of(self._saved, self._scores), columns=TrialRow._fields)
        return frame.astype({"trial": int, "onset": float, "rank": float, "correct": "boolean", "confidence": float})

    def to_epochs(self) -> "mne.BaseEpochs":
        """The ranked trials, cut from the recording again: unfiltered, with the lead-in that the model needs.

        Time 0 is the onset plus the trial's `delay_ms`. Their `metadata` has their rows of `to_dataframe`.
        """
        import mne

        from realtime.recordings.mne_files import mne_info

        spec, ranked = self._saved.settings.spec, [trial for trial in self._saved.trials if trial.answer is not None]
        if spec is None or not ranked:
            raise UserError("The session has no ranked trials to cut.")
        if self._unsaved is None:
            cuts = cut_again(ranked, [self._saved.folder], spec, Rig())
        else:
            cuts = cut_again(ranked, self._unsaved, spec, self._saved.settings.given_rig)
        ranked = cuts.trials
        codes = {marker: code for code, marker in enumerate(sorted({trial.marker for trial in ranked}), 1)}
        # Onsets start again with each recording, but MNE wants events to rise.
        steps = np.diff([trial.onset_s for trial in ranked], prepend=0.0)
        samples = np.cumsum(np.where(steps > 0, steps, _BETWEEN_RECORDINGS_S) * cuts.stream.sfreq).round().astype(int)
        samples = np.maximum.accumulate(samples - np.arange(len(samples))) + np.arange(len(samples))
        events = np.column_stack([samples, np.zeros_like(samples), [codes[trial.marker] for trial in ranked]])
        rows = self.to_dataframe().set_index("trial").loc[[trial.number for trial in ranked]].reset_index()
        volts = cuts.samples_uv.transpose(0, 2, 1).astype(np.float64) * 1e-6
        return mne.EpochsArray(
            volts, mne_info(cuts.stream), events, cuts.first_s, codes, metadata=rows, verbose="error"
        )

    @cached_property
    def _scores(self) -> Scores:
        return self._saved.scores()


def open_session(folder: File) -> Session:
    """Open the folder of a live or decoded session, of this release or an earlier one."""
    return Session(as_path(folder, "folder"))

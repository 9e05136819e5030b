"""Resuming a session: its Pipeline goes through the earlier recordings again, and so gets back all that it knew."""

from concurrent.futures import Executor
from pathlib import Path

from realtime.decoding.inputs import Candidates, MarkBad, MarkGood, Note
from realtime.decoding.outputs import Applied, Output, Result
from realtime.decoding.pipeline import Pipeline
from realtime.decoding.records import Early, Revision
from realtime.eeg.rig import Rig
from realtime.errors import UserError
from realtime.messages import logger, muted
from realtime.replay.live_folder import LiveFolder, gallery_finder
from realtime.store.journal import GalleryFile
from realtime.store.layout import CALIBRATION
from realtime.store.saved import read_fit
from realtime.store.session import SavedSession
from realtime.store.setup import Setup

log = logger(__name__)


def caught_up(
    saved: SavedSession, recordings: list[Path], setup: Setup, executor: Executor
) -> tuple[Pipeline, list[Output]]:
    """The Pipeline as the session left it, and the records that a kill kept from being written."""
    log.info("Going through the session's %d earlier trials. New ones are recorded meanwhile.", len(saved.trials))
    try:
        with muted():
            pipeline, owed = _repeat(saved, recordings, setup, executor)
    except Exception as error:  # whatever is wrong with the old files, the participant is waiting
        log.warning("%s The session goes on from its saved calibration, and repetitions count from 1 again.", error)
        pipeline, owed = setup.pipeline(executor), []
        pipeline.start_from(read_fit(saved.folder / CALIBRATION, setup), saved.last_trial)
    return pipeline, owed


def _repeat(
    saved: SavedSession, recordings: list[Path], setup: Setup, executor: Executor
) -> tuple[Pipeline, list[Output]]:
    find, settings, last = gallery_finder(setup), saved.settings, saved.last_trial
    markers = {trial.number: trial.marker for trial in saved.trials}
    noted_changes = sum(control.stage is not None for control in saved.controls[1:])
    noted_words = sum(control.electrode is not None or control.text is not None for control in saved.controls)
    first = find(GalleryFile(settings.sources.get("gallery"), settings.hashes.get("gallery")))
    pipeline, owed = setup.using(first).pipeline(executor), list[Output]()
    revised = max((record.after_trial for record in saved.records if isinstance(record, Revision)), default=0)
    answered = max((early.trial for early in saved.early()), default=0)
    for item in LiveFolder(saved, Rig(), find, recordings).inputs(lambda: pipeline.decoder.last_number):
        for output in pipeline.push(item):
            if isinstance(output, Result) and (number := output.trial.number) <= last:
                if markers.get(number, output.trial.marker) != output.trial.marker:
                    raise UserError(f"The recording does not give trial {number} again.")
            elif isinstance(output, Early):
                owed += [output] * (output.trial > answered)
            elif isinstance(output, Applied) and isinstance(output.control, Candidates):
                owed += [] if noted_changes > 0 else [output]
                noted_changes -= 1
            elif isinstance(output, Applied) and isinstance(output.control, MarkBad | MarkGood | Note):
                owed += [] if noted_words > 0 else [output]
                noted_words -= 1
            elif isinstance(output, Result) or (isinstance(output, Revision) and output.after_trial > revised):
                owed.append(output)
    if pipeline.decoder.last_given < last:
        raise UserError(f"The recording does not give trial {pipeline.decoder.last_given + 1} again.")
    # Batches that are still running may be of trials whose revisions were written long ago.
    return pipeline, owed + [revision for revision in pipeline.revisions_due() if revision.after_trial > revised]

"""`bicap decode`: the Pipeline on recordings and session folders, at full speed."""

import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from realtime.calibration.settings import DEVELOPMENT_NOTE
from realtime.decoding.inputs import Finished
from realtime.eeg.rig import Rig
from realtime.errors import UserError
from realtime.messages import heard_by, logger
from realtime.recordings.data import Data, InMemory, path_of
from realtime.replay.live_folder import FindGallery, gallery_finder
from realtime.replay.no_trials import no_trials_message
from realtime.replay.repeats import find_repeats, namesake_notes
from realtime.replay.sources import Source, inputs_of, open_sources
from realtime.scoring.summaries import Summary
from realtime.store.folder import SessionFolder, require_in_place
from realtime.store.layout import is_session, require_unused
from realtime.store.ledger import Ledger
from realtime.store.saved import read_summary
from realtime.store.settings import new_settings, read_settings
from realtime.store.setup import Setup

log = logger(__name__)


def sources_for(data: Sequence[Data], setup: Setup, rig: Rig, *, one_gallery: bool = False) -> list[Source]:
    galleries = None if one_gallery else _galleries(data, setup)
    return open_sources(data, setup.model.manifest.spec, setup.keys, rig, galleries)


def is_development_data(data: Sequence[Data], setup: Setup) -> bool:
    return setup.calibrator.adaptive and any(path_of(one).name.startswith("raw_eeg_") for one in data)


def decode_into(
    out: Path, data: Sequence[Data], setup: Setup, rig: Rig, *, keep_inputs: bool = True, one_gallery: bool = False
) -> Summary:
    """Write a session folder. The recordings count as one person's, in order.

    With `keep_inputs`, a model or EEG that exists only in memory is saved too.
    With `one_gallery`, a session's changes of gallery are not repeated.
    """
    require_unused(out)
    sources, existed = sources_for(data, setup, rig, one_gallery=one_gallery), out.exists()
    repeats = find_repeats(sources, setup.model, setup.keys)
    notes = [f"{repeat} Accuracy counts those trials as repetitions, so it is not valid." for repeat in repeats.among]
    notes += repeats.training_notes if setup.truth else ()
    trained_on, setup = repeats.trained_on, replace(setup, repeats_eeg=bool(notes))
    notes += namesake_notes([path_of(one) for one in data], setup.model) if setup.truth else ()
    settings = new_settings(setup, rig, recordings=[path_of(one) for one in data])
    folder = SessionFolder(out, settings, setup.model if keep_inputs else None)
    with heard_by(folder.append_message), closing(folder):
        for one in data:
            if keep_inputs and isinstance(one, InMemory):
                one.save()
        if setup.truth and is_development_data(data, setup):
            log.info(DEVELOPMENT_NOTE)
        pipeline, ledger = setup.pipeline(), Ledger(folder, setup)
        try:
            for note in notes:
                log.warning("%s", note)
            for item in chain(inputs_of(sources, lambda: pipeline.decoder.last_number), [Finished()]):
                ledger.add(pipeline.push(item), time.perf_counter())
        except BaseException:
            with suppress(Exception):  # the Pipeline may have been stopped halfway through a step
                ledger.add(pipeline.push(Finished()), time.perf_counter())
            folder.save_summary(_with_notes(notes, trained_on, ledger.close(pipeline, interrupted=True)))
            raise
        summary = folder.save_summary(_with_losses_of(data, _with_notes(notes, trained_on, ledger.close(pipeline))))
    if not pipeline.decoder.last_number:
        _remove(out, existed=existed)
        raise UserError(no_trials_message(setup.keys, pipeline.intake.markers.ignored))
    require_in_place(summary, folder.path)
    return summary


def _with_notes(notes: Sequence[str], trained_on: int, summary: Summary) -> Summary:
    news = {"notes": (*summary.notes, *notes), "trained_on": trained_on}
    return summary.model_copy(update={name: value for name, value in news.items() if value})


def _with_losses_of(data: Sequence[Data], summary: Summary) -> Summary:
    """EEG that a live session could not save is missing here too."""
    earlier = {one: read_summary(one) for one in data if isinstance(one, Path) and is_session(one)}
    lacks = [f"{one} lacks {was.lost_s:.1f} s of its EEG." for one, was in earlier.items() if was and was.lost_s]
    return summary.model_copy(update={"incomplete": (*summary.incomplete, *lacks)}) if lacks else summary


def _remove(out: Path, *, existed: bool) -> None:
    """A folder with no trial would only block the next try. It held nothing before."""
    for file in out.iterdir():
        file.unlink()
    if not existed:
        out.rmdir()


def _galleries(data: Sequence[Data], setup: Setup) -> FindGallery | None:
    """A session's galleries fit only a model with the same image side."""
    sessions = [one for one in data if isinstance(one, Path) and is_session(one)]
    others = [one for one in sessions if read_settings(one).model_id not in (None, setup.model.manifest.model_id)]
    if others:
        log.info("%s was decoded with another model, so its changes of gallery are not repeated.", others[0])
    return None if others else gallery_finder(setup)

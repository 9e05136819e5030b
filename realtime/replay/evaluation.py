"""`bicap evaluate`: the figures that `decode` would give, and the papers' batch protocol beside them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from realtime.blas import one_thread
from realtime.calibration.settings import DEVELOPMENT_NOTE
from realtime.decoding.inputs import Candidates, Finished
from realtime.decoding.outputs import Applied, Renewed, Result
from realtime.decoding.records import Early
from realtime.eeg.rig import Rig
from realtime.errors import UserError, listing
from realtime.messages import logger
from realtime.recordings.data import Data, path_of
from realtime.replay.decode import is_development_data, sources_for
from realtime.replay.no_trials import no_trials_message
from realtime.replay.repeats import Repeat, Repeats, find_repeats, namesake_notes
from realtime.replay.sources import Source, inputs_of
from realtime.scoring.batch import batch_figures
from realtime.scoring.metrics import retrieval_metrics
from realtime.scoring.person import person_figures
from realtime.scoring.scoreboard import Scoreboard
from realtime.scoring.summaries import Batch, Evaluation
from realtime.scoring.wording import MODEL_AT_CHANCE
from realtime.stimuli.pictures import Candidate
from realtime.stimuli.table import StimulusTable
from realtime.store.setup import Setup

log = logger(__name__)


def evaluate_recordings(data: Sequence[Data], setup: Setup, rig: Rig) -> Evaluation:
    setup = setup if setup.table is not None else _with_training_markers(setup)
    sources = sources_for(data, setup, rig)
    repeats = find_repeats(sources, setup.model, setup.keys)
    sources, left_out = _without_repeats(sources, repeats.among)
    pipeline, board = setup.pipeline(), Scoreboard(setup.gallery, setup.truth)
    embeddings: dict[str, list[np.ndarray]] = {}
    for item in chain(inputs_of(sources, lambda: pipeline.decoder.last_number), [Finished()]):
        for output in pipeline.push(item):
            if isinstance(output, Result):
                board.add(output.trial)
                if output.embedding is not None:
                    embeddings.setdefault(output.trial.marker, []).append(output.embedding)
            elif isinstance(output, Early):
                board.add_early(output)
            elif isinstance(output, Renewed):
                embeddings = {}
                for trial in output.embeddings:
                    embeddings.setdefault(trial.marker, []).append(trial.embedding)
            elif isinstance(output, Applied) and isinstance(output.control, Candidates):
                setup = setup.using(output.control)
                board.use_gallery(setup.gallery, setup.truth)
    if not pipeline.decoder.last_number:
        raise UserError(no_trials_message(setup.keys, pipeline.intake.markers.ignored))
    board.simulated = pipeline.intake.simulated
    summary = board.summary()
    if (accuracy := summary.accuracy) is None:
        causes = listing(f"{count} {reason}" for reason, count in summary.reasons.items())
        raise UserError(f"No trial could be ranked and scored. Refused: {causes or 'none'}. Check the table's markers.")
    return Evaluation(
        **accuracy.model_dump(exclude_unset=True, exclude={"accumulated", "revised"}),
        method=pipeline.method.value,
        counts=summary.counts,
        reasons=summary.reasons,
        trained_on=repeats.trained_on,
        person=person_figures(pipeline),
        by_repetitions=accuracy.accumulated,
        batch=_batch(embeddings, replace(setup, candidates=pipeline.candidates)),
        notes=(*left_out, *_notes(data, setup, repeats)),
    )


def _without_repeats(sources: list[Source], repeats: Sequence[Repeat]) -> tuple[list[Source], list[str]]:
    """The recordings that count, and a note for each that does not."""
    if overlap := next((repeat for repeat in repeats if not repeat.whole), None):
        raise UserError(f"{overlap} They would count twice. Give only one of the two.")
    left_out = {repeat.number for repeat in repeats}
    notes = [f"{repeat} The repeat is left out." for repeat in repeats]
    return [source for number, source in enumerate(sources) if number not in left_out], notes


def _with_training_markers(setup: Setup) -> Setup:
    truth = {
        marker: name for marker, name in setup.model.manifest.provenance.markers.items() if name in setup.gallery.ids
    }
    if not truth:
        raise UserError("Accuracy needs to know which picture each marker stands for. Add --stimuli TABLE.")
    log.info("With no --stimuli, markers mean what they did in training.")
    table = StimulusTable(Path(), {marker: Candidate(name, ()) for marker, name in truth.items()})
    return replace(setup, table=table, truth=truth)


@one_thread()
def _batch(embeddings: dict[str, list[np.ndarray]], setup: Setup) -> Batch:
    known = {marker: rows for marker, rows in embeddings.items() if marker in setup.truth}
    means = setup.calibrator.prepare(np.array([np.mean(rows, axis=0) for rows in known.values()]))
    truth = [setup.gallery.columns[setup.truth[marker]] for marker in known]
    metrics = retrieval_metrics(setup.calibrator.batch(means, len(known)), truth)
    return batch_figures([metrics], setup.gallery.ids, len(known), float(np.median(list(map(len, known.values())))))


def _notes(data: Sequence[Data], setup: Setup, repeats: Repeats) -> tuple[str, ...]:
    return (
        *repeats.training_notes,
        *namesake_notes([path_of(one) for one in data], setup.model),
        *[MODEL_AT_CHANCE] * setup.at_chance,
        *[DEVELOPMENT_NOTE] * is_development_data(data, setup),
    )

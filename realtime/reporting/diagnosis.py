"""Names the likely cause when a session is at chance."""

from collections.abc import Callable

from realtime.reporting.analysis import Analysis
from realtime.reporting.causes import delay, electrodes, markers, model, undecided
from realtime.reporting.causes.finding import Finding
from realtime.reporting.epochs import FEWEST_TRIALS
from realtime.store.session import SavedSession

# The first finding counts. Those before `too_few` are evidence in themselves. Those after it rest on the
# session's being at chance, which too few trials cannot show.
_SIGNS: tuple[Callable[[Analysis], Finding | None], ...] = (
    markers.no_trials,
    electrodes.mostly_refused,
    model.failed_validation,
    delay.works_at_another_delay,
    markers.swapped_classes,
    electrodes.bad_electrodes,
    delay.response_at_another_delay,
    delay.information_outside_the_window,
    model.trained_on_other_eeg,
    markers.no_response,
    undecided.too_few,
    undecided.no_recording,
    undecided.no_model,
    model.trained_on_other_pictures,
    markers.steady_wrong_answers,
    undecided.still_learning,
    model.lost_in_calibration,
    model.information_missed,
    model.another_response,
)


def diagnose(session: SavedSession, analysis: Analysis | None = None) -> Finding | None:
    """Of the trials of its last gallery. None if they beat chance, if no table names their pictures, or if no EEG came.

    Give the session's `analysis` if there is one already.
    """
    analysis = analysis or Analysis(session)
    if analysis.stage is None or not analysis.stage.truth:
        return None
    if not (session.trials or analysis.signals):
        return None
    if (figures := analysis.accuracy) is not None and not figures.at_chance:
        # The few that passed may well be right by luck, or be too few to be tested.
        return electrodes.mostly_refused(analysis) if figures.answers < FEWEST_TRIALS else None
    return next(filter(None, (sign(analysis) for sign in _SIGNS)), None) or markers.labels_do_not_matter()

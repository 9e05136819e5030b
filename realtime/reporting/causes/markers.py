"""Signs that the markers do not say when a picture came, or which."""

from realtime.errors import listing
from realtime.reporting.analysis import Analysis
from realtime.reporting.causes.finding import (
    SURELY_RESPONDS,
    Cause,
    Finding,
    has_trials_to_judge,
    is_the_models_response,
    on_time,
    responds,
    tells_pictures_apart,
)
from realtime.reporting.epochs import AFTER_S, BEFORE_S
from realtime.scoring.breakdown import agreement, confusions
from realtime.scoring.intervals import wilson
from realtime.scoring.pairwise import CHANCE

_CHECK_TABLE = "Check the stimulus table against the codes that the presenter sends."


def no_trials(analysis: Analysis) -> Finding | None:
    if analysis.session.trials:
        return None
    ignored = listing(f"“{marker}”" for marker in getattr(analysis.session.summary, "ignored_markers", ()))
    came = f"The markers that came are not in the table: {ignored}." if ignored else "No stimulus marker came."
    return Finding(Cause.MARKERS, came, f"{_CHECK_TABLE} Choose another marker stream with --markers.")


def swapped_classes(analysis: Analysis) -> Finding | None:
    if (figures := analysis.accuracy) is None or figures.auc is None or figures.auc_interval is None:
        return None
    far_below = figures.auc + 1.25 * (figures.auc_interval[1] - figures.auc) < CHANCE
    if figures.candidates != 2 or not far_below or analysis.by_shift is None or not on_time(analysis):
        return None
    evidence = f"The answers are wrong more often than chance allows: the AUC is {figures.auc:.2f}."
    remedy = "The two markers are probably swapped in the stimulus table, here or in training."
    if is_the_models_response(analysis):
        return Finding(Cause.MARKERS, f"{evidence} No delay explains it.", f"{remedy} Mend it, and decode again.")
    return Finding(
        Cause.MARKERS,
        f"{evidence} A delay of half a cycle looks the same, and the mean response does not rule that out.",
        f"{remedy} If the table is right, measure the rig's offset with bicap photodiode.",
    )


def no_response(analysis: Analysis) -> Finding | None:
    if isinstance(analysis.epochs, str) or not has_trials_to_judge(analysis):
        return None
    if responds(analysis, SURELY_RESPONDS) or is_the_models_response(analysis) or tells_pictures_apart(analysis):
        return None
    return Finding(
        Cause.MARKERS,
        f"The electrodes carry EEG, but it shows no clear response from {BEFORE_S:g} s before the markers to "
        f"{AFTER_S:g} s after the window (p = {analysis.response_p_value:.2g}).",
        "Check that markers are sent as the pictures appear, on the EEG's clock, and that the person was watching.",
    )


def steady_wrong_answers(analysis: Analysis) -> Finding | None:
    if analysis.stage is None or analysis.stage.candidates == 2 or analysis.session.settings.options.learn:
        return None
    alike = agreement(found := confusions(analysis.trials, analysis.stage.truth))
    if not alike.pairs or wilson(alike.share, alike.pairs)[0] < max(2 * alike.chance, alike.chance + 0.05):
        return None
    if not (isinstance(analysis.likeness, str) or is_the_models_response(analysis)):
        return None
    worst = next(one for one in found if one.shown != one.answer)
    return Finding(
        Cause.MARKERS,
        f"The answers are steady but wrong. Two trials of one picture get the same answer {alike.share:.0%} of the "
        f"time, where chance gives {alike.chance:.1%}. “{worst.shown}” was taken for “{worst.answer}” in "
        f"{worst.answers} of its {worst.trials} trials.",
        f"The markers probably stand for other pictures than the table says. {_CHECK_TABLE}",
    )


def labels_do_not_matter() -> Finding:
    """What remains when nothing else is found."""
    return Finding(
        Cause.MARKERS,
        "The EEG responds to the markers, but its response does not depend on which picture they name: not even a "
        "decoder fitted to this session tells the pictures apart.",
        f"{_CHECK_TABLE} If they agree, these electrodes may not see a difference between these pictures.",
    )

"""Signs that the model does not suit this EEG or these pictures."""

from scipy.stats import binom

from realtime.models.model import BEATS_CHANCE
from realtime.reporting.analysis import Analysis
from realtime.reporting.causes.finding import ALIKE, SURELY_RESPONDS, Cause, Finding, responds
from realtime.scoring.pairwise import CHANCE

_TRAIN = "Train on this person and these pictures (bicap train), or decode again with --learn."


def failed_validation(analysis: Analysis) -> Finding | None:
    if analysis.model is None or analysis.session.settings.options.learn:
        return None
    provenance = analysis.model.manifest.provenance
    tested = provenance.validation
    at_chance = provenance.at_chance
    if tested.p_value is None and tested.trials:
        at_chance = (
            binom.sf(round(tested.top1 * tested.trials) - 1, tested.trials, 1 / tested.candidates) > BEATS_CHANCE
        )
    if not at_chance:
        return None
    return Finding(
        Cause.MODEL,
        f"The model did not beat chance in its own validation: top-1 {tested.top1:.1%} of {tested.trials} single "
        f"trials, among {tested.candidates} candidates.",
        "Check the training recordings and their stimulus table, and train again, on more trials if they are sound.",
    )


def trained_on_other_eeg(analysis: Analysis) -> Finding | None:
    if (model := analysis.model) is None or analysis.session.settings.options.learn:
        return None
    if not model.manifest.provenance.simulated or analysis.eeg != "real":
        return None
    return Finding(Cause.MODEL, "The model was trained on simulated EEG, and this EEG is real.", _TRAIN)


def trained_on_other_pictures(analysis: Analysis) -> Finding | None:
    if analysis.model is None or analysis.stage is None or analysis.stage.pictures_seen != "none":
        return None
    if not (tested := analysis.model.manifest.provenance.validation).pictures_seen:
        return None
    evidence = (
        f"The model was validated only on the {tested.candidates} candidates it was trained on. These are others."
    )
    return Finding(Cause.MODEL, evidence, _TRAIN)


def lost_in_calibration(analysis: Analysis) -> Finding | None:
    if (curve := analysis.by_shift) is None or (now := curve.at(analysis.delay_s)) <= CHANCE + curve.reach:
        return None
    return Finding(
        Cause.MODEL,
        f"Before calibration the model's scores do tell the pictures apart, with a pairwise accuracy of {now:.0%}.",
        "Decode again with another --method, or with more --calibration-trials.",
    )


def information_missed(analysis: Analysis) -> Finding | None:
    if isinstance(information := analysis.information, str) or not information.found:
        return None
    evidence = (
        f"The EEG does tell the pictures apart: a decoder fitted to this session has a cross-validated pairwise "
        f"accuracy of {information.overall:.0%}, where chance is 50%. The model misses that."
    )
    return Finding(Cause.MODEL, evidence, _TRAIN)


def another_response(analysis: Analysis) -> Finding | None:
    if isinstance(likeness := analysis.likeness, str) or likeness.best >= ALIKE:
        return None
    if not responds(analysis, SURELY_RESPONDS):
        return None
    evidence = (
        "The EEG responds to the markers, but not as the model's training EEG did: at no delay is their correlation "
        f"above {likeness.best:.2f}. The task, the person or the reference may differ."
    )
    return Finding(Cause.MODEL, evidence, _TRAIN)

"""When no cause can be named: the trials are too few, or files have gone."""

from realtime.reporting.analysis import Analysis
from realtime.reporting.causes.finding import Cause, Finding, has_trials_to_judge, tells_pictures_apart

# What a weak session that works reaches: an AUC, or at most this much top-1 above chance.
_WORKING_AUC, _WORKING_GAIN, _LEARNT_GAIN = 0.62, 0.12, 0.05
_TRIALS_TO_LEARN = 500


def too_few(analysis: Analysis) -> Finding | None:
    """The interval still holds the accuracy of a session that works."""
    more = "Record more trials. A few hundred usually settle it."
    if (figures := analysis.accuracy) is None or figures.top1_interval is None:
        return Finding(Cause.TOO_FEW, "The session ended before any trial was ranked.", more)
    if figures.candidates == 2 and figures.auc_interval is not None:
        possible, limit = figures.auc_interval[1] >= _WORKING_AUC, f"an AUC of {figures.auc_interval[1]:.2f}"
    else:
        tested = None if analysis.model is None else analysis.model.manifest.provenance.validation
        gain = _LEARNT_GAIN if tested is None else min((tested.top1 - 1 / tested.candidates) / 2, _WORKING_GAIN)
        high = figures.top1_interval[1]
        possible, limit = high >= 1 / figures.candidates + gain, f"a top-1 of {high:.1%}"
    evidence = f"With {figures.answers} ranked trials, the interval still reaches {limit}, which would be useful."
    if possible:
        return Finding(Cause.TOO_FEW, evidence, more)
    if has_trials_to_judge(analysis):
        return None
    return Finding(Cause.TOO_FEW, f"{figures.answers} ranked trials are too few to tell the causes apart.", more)


def still_learning(analysis: Analysis) -> Finding | None:
    if not analysis.session.settings.options.learn or analysis.accuracy is None:
        return None
    if analysis.accuracy.answers >= _TRIALS_TO_LEARN and not tells_pictures_apart(analysis):
        return None
    evidence = (
        f"The EEG responds to the markers, but the session had only {analysis.accuracy.answers} trials to learn from."
    )
    return Finding(Cause.TOO_FEW, evidence, "Go on with its model.bicap and --learn, or train on the session.")


def no_recording(analysis: Analysis) -> Finding | None:
    if not isinstance(analysis.epochs, str):
        return None
    return Finding(Cause.UNKNOWN, analysis.epochs, "Put the recording back, and write the report again.")


def no_model(analysis: Analysis) -> Finding | None:
    if analysis.session.settings.options.learn or analysis.model is not None:
        return None
    evidence = "The EEG responds to the markers, but the model's file has moved or changed, so it cannot be tried."
    return Finding(Cause.UNKNOWN, evidence, "Put the model back, and write the report again.")

"""Signs that the electrodes gave no usable EEG."""

from collections import Counter

from realtime.decoding.intake import PAUSED
from realtime.diagnostics.quality import Condition
from realtime.eeg.channels import electrode_key
from realtime.epochs.montage import MAX_INTERPOLATED_SHARE
from realtime.epochs.outcomes import Status
from realtime.errors import listing
from realtime.reporting.analysis import Analysis
from realtime.reporting.causes.finding import Cause, Finding, is_the_models_response

_FEWEST_TO_TELL_WHICH = 8


def mostly_refused(analysis: Analysis) -> Finding | None:
    trials = [trial for trial in analysis.trials if trial.reason != PAUSED]
    refused = [trial for trial in trials if trial.status in (Status.REJECTED, Status.DROPPED)]
    if 2 * len(refused) <= len(trials):
        return None
    (status, reason), count = Counter((trial.status, str(trial.reason)) for trial in refused).most_common(1)[0]
    evidence = f"{len(refused)} of {len(trials)} trials were refused, {count} of them for “{reason}”."
    faulty, limit_uv = _faulty(analysis), analysis.session.settings.options.reject
    if limit_uv is not None and reason.startswith("amplitude") and not faulty:
        remedy = f"No electrode looks faulty, so --reject {limit_uv:g} may be too low. Decode again with a higher one."
        return Finding(Cause.ELECTRODES, evidence, remedy)
    if status is Status.REJECTED or "not numbers" in reason:
        return _electrodes(f"{evidence} {_in_words(faulty)}".strip())
    return Finding(Cause.MARKERS, evidence, "Check that the EEG arrives whole, and on the same clock as the markers.")


def bad_electrodes(analysis: Analysis) -> Finding | None:
    """More than can be interpolated, unless the response came through all the same."""
    spec, faulty = analysis.session.settings.spec, _faulty(analysis)
    if spec is None or len(faulty) <= MAX_INTERPOLATED_SHARE * len(spec.channels) or is_the_models_response(analysis):
        return None
    if len(faulty) == len(spec.channels) < _FEWEST_TO_TELL_WHICH and set(faulty.values()) == {"only noise"}:
        return _electrodes(f"Some or all of {listing(faulty)} carry only noise: they are unlike the EEG of one head.")
    return _electrodes(_in_words(faulty))


def _faulty(analysis: Analysis) -> dict[str, str]:
    """The fault of each electrode that the model reads, if it had one most of the time. Mains is filtered out."""
    spec, checks = analysis.session.settings.spec, sum(signal.checks for signal in analysis.signals)
    read = set(map(electrode_key, spec.channels)) - {electrode_key(spec.reference or "")} if spec else set()
    counts: dict[str, Counter[str]] = {}
    for signal in analysis.signals:
        for name, shares in signal.faults.items():
            found = {
                fault.value: share * signal.checks for fault, share in shares.items() if fault is not Condition.MAINS
            }
            counts.setdefault(name, Counter()).update(found)
    faulty = {name: found.most_common(1)[0][0] for name, found in counts.items() if 2 * found.total() > checks}
    # The epochs also show noise of an EEG's size, which the signal check passes.
    unlike_eeg = {} if isinstance(analysis.epochs, str) else analysis.epochs.faults
    named, others = ({n: f for n, f in one.items() if electrode_key(n) in read} for one in (faulty, unlike_eeg))
    return named if len(named) > MAX_INTERPOLATED_SHARE * len(read) else others | named


def _in_words(faulty: dict[str, str]) -> str:
    return " ".join(
        f"{fault.capitalize()}: {listing(name for name in faulty if faulty[name] == fault)}."
        for fault in dict.fromkeys(faulty.values())
    )


def _electrodes(evidence: str) -> Finding:
    remedy = "Check the contact of these electrodes, the reference and the ground, and wait for a good signal check."
    return Finding(Cause.ELECTRODES, evidence, remedy)

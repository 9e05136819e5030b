"""What the signal check has found, in words, and what speaks against starting."""

from realtime.diagnostics.arrivals import Arrivals
from realtime.diagnostics.quality import Quality
from realtime.eeg.channels import electrode_key
from realtime.eeg.markers import is_stimulus
from realtime.errors import listing
from realtime.guided.plan import Plan

NO_SIGNAL = "No EEG is coming. Start the acquisition in the amplifier's LSL connector."


def marked_bad(quality: Quality, plan: Plan) -> list[str]:
    keys = set(map(electrode_key, plan.rig.bad))
    return [name for name in quality.names if electrode_key(name) in keys]


def marker_fault(arrivals: Arrivals, plan: Plan) -> str | None:
    """Responses and a recorder's notes are in no table, and are no fault."""
    if arrivals.problem is not None:
        return arrivals.problem
    unknown = [marker for marker in arrivals.others if is_stimulus(marker, None)]
    if plan.table is None or arrivals.stimuli or not unknown:
        return None
    return (
        f"No marker so far is in the stimulus table, so none would start a trial. These came: {listing(unknown, 5)}. "
        f"The table has {listing(plan.table.stimuli, 5)}."
    )


def marker_verdict(arrivals: Arrivals, plan: Plan) -> tuple[str, str]:
    """A heading, and what to make of it."""
    stimuli, total = sum(arrivals.stimuli.values()), sum([*arrivals.stimuli.values(), *arrivals.others.values()])
    heading = f"{stimuli} of {total} markers would start a trial" if total else "No markers yet"
    if fault := marker_fault(arrivals, plan):
        return heading, fault
    if total and plan.table is None:
        return heading, "With no pictures chosen, the session cannot say whether its answers are right."
    if total and plan.table is not None:
        return heading, f"{len(arrivals.stimuli)} of the table's {len(plan.table.stimuli)} markers have come."
    if plan.presenter:
        return heading, "The pictures bring their own. Show a few, to test the participant's screen and the markers."
    if arrivals.stream and not arrivals.subscribed and not plan.source:
        return heading, f"Listen to '{arrivals.stream}' to test it. A program that waits for a reader will then start."
    if arrivals.stream or arrivals.triggers:
        return heading, "Waiting for the recording's first." if plan.source else "Have the stimulus program send a few."
    return heading, "There is no marker stream and no trigger channel. Without one there will be no trials."


def objections(quality: Quality | None, arrivals: Arrivals, plan: Plan) -> list[str]:
    found = [NO_SIGNAL] if quality is None else quality.faults(but=marked_bad(quality, plan))
    if quality is not None and found:
        found.insert(0, f"{quality.in_words()}.")
    return [*found, *filter(None, [marker_fault(arrivals, plan)])]

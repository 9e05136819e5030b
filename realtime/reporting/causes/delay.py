"""Signs that the response comes at another time than the epochs were cut."""

from realtime.epochs.margins import DELAY_RANGE_S
from realtime.reporting.analysis import Analysis
from realtime.reporting.causes.finding import ALIKE, CLEARLY_BETTER, RESPONDS, SAME_DELAY_S, Cause, Finding, responds
from realtime.scoring.pairwise import CHANCE


def works_at_another_delay(analysis: Analysis) -> Finding | None:
    """Half a cycle off, a swapped table is right and a right one is swapped. So the mean response has a say."""
    if (curve := analysis.by_shift) is None or not curve.above_chance.any():
        return None
    shift_s, best, now = float(curve.times_s[curve.peak]), curve.accuracy.max(), curve.at(analysis.delay_s)
    if abs(shift_s - analysis.delay_s) <= SAME_DELAY_S or best - now < 2 * curve.error:
        return None
    height, depth, likeness = best - CHANCE, CHANCE - curve.accuracy.min(), analysis.likeness
    if isinstance(likeness, str):
        agreed = height > 0.9 * depth
    else:
        there = likeness.near(shift_s, SAME_DELAY_S)
        agreed = there > max(likeness.near(analysis.delay_s) + CLEARLY_BETTER, likeness.best - CLEARLY_BETTER)
    if not (agreed or height > 1.3 * max(depth, curve.reach)):
        return None
    evidence = (
        f"With epochs cut {_from_marker(shift_s)}, the model's pairwise accuracy is {best:.0%} on {curve.trials} of "
        f"these trials. At the session's delay of {1000 * analysis.delay_s:.0f} ms it is {now:.0%}. Chance is 50%."
    )
    return _delay(analysis, evidence, shift_s)


def response_at_another_delay(analysis: Analysis) -> Finding | None:
    if isinstance(likeness := analysis.likeness, str) or not responds(analysis, RESPONDS):
        return None
    if likeness.best < ALIKE or (now := likeness.near(analysis.delay_s, SAME_DELAY_S)) > likeness.best / 2:
        return None
    shift_s = likeness.best_shift_near(analysis.delay_s)
    evidence = (
        f"The mean response is most like the model's when cut {_from_marker(shift_s)}: their correlation is "
        f"{likeness.best:.2f} there, and {now:.2f} near the session's delay."
    )
    return _delay(analysis, evidence, shift_s)


def information_outside_the_window(analysis: Analysis) -> Finding | None:
    if isinstance(information := analysis.information, str) or isinstance(epochs := analysis.epochs, str):
        return None
    curve, (start_s, stop_s) = information.curve, analysis.window_s(epochs)
    peak_s = float(curve.times_s[curve.peak])
    if information.found or not curve.above_chance.any() or start_s <= peak_s <= stop_s:
        return None
    return Finding(
        Cause.DELAY,
        f"The EEG tells the pictures apart best {_from_marker(peak_s)}, outside the window that was decoded.",
        "Measure when the pictures appear (bicap photodiode), and decode again with that --display-offset.",
    )


def _delay(analysis: Analysis, evidence: str, shift_s: float) -> Finding:
    settings = analysis.session.settings
    remedy = f"Decode again with --display-offset {settings.rig.display_offset_ms + 1000 * shift_s:.0f}"
    can_align = not isinstance(analysis.likeness, str) and DELAY_RANGE_S[0] < shift_s < DELAY_RANGE_S[1]
    remedy += ", or with --align auto" * (can_align and settings.options.align == "off")
    return Finding(Cause.DELAY, evidence, f"{remedy}. To measure the rig's offset, run bicap photodiode.")


def _from_marker(time_s: float) -> str:
    return f"{1000 * abs(time_s):.0f} ms {'before' if time_s < 0 else 'after'} the marker"

"""Alarms come within seconds, name the electrode and go by themselves. Healthy EEG raises none."""

from dataclasses import replace

import pytest

from realtime.decoding.options import DecodingOptions
from realtime.decoding.records import Trial
from realtime.eeg.rig import Rig
from realtime.epochs.onsets import MarkerFilter
from realtime.epochs.outcomes import Status
from realtime.live.alarms.markers import marker_alarm
from realtime.live.alarms.refusals import RefusalWatch
from realtime.recordings.reading import read_recordings
from realtime.simulation.hardships import Hardships
from realtime.store.setup import Setup
from tests.support.faults import alarms_over, with_fault
from tests.support.signals import first_trials, simulated_viewing


@pytest.fixture(scope="module")
def muse(public_data):
    """The window never fills, so that nothing is fitted."""
    folder, options = public_data / "muse-n170", DecodingOptions(learn=True, calibration_trials=2000)
    setup = Setup.load(None, None, folder / "stimuli.csv", options, "cpu")
    return lambda name: alarms_over(read_recordings(folder / name, Rig())[0], setup)


@pytest.mark.parametrize("name", ["sub-1_run-4.csv", "sub-3_run-1.csv", "sub-10_unix-time.csv"])
def test_real_blinks_and_mains_raise_none(muse, name):
    assert muse(name) == []


def test_real_railing_raises_one_that_stands(muse):
    ((at_s, alarms),) = muse("sub-3_railing.csv")
    assert at_s < 6
    assert "TP9, TP10 are railing" in alarms["electrodes"].text


def test_a_blink_every_second_raises_none(demo_table, make_setup):
    blinking = simulated_viewing(demo_table, trials=40, hardships=Hardships(blink_every_s=1))
    assert alarms_over(blinking, make_setup()) == []


@pytest.mark.parametrize(
    ("fault", "words"),
    [("flat", "flat"), ("nan", "flat"), ("railing", "railing"), ("loose", "loose"), ("humming", "loose")],
)
def test_it_names_the_electrode_and_clears_by_itself(viewing, make_setup, fault, words):
    broken = with_fault(first_trials(viewing, 60), "C3", fault, 2, 9)
    (raised_s, raised), (cleared_s, cleared) = alarms_over(broken, make_setup(calibration_trials=100))
    assert 2 < raised_s < 8.5
    assert raised["electrodes"].electrodes == ("C3",)
    assert f"C3 is {words}" in raised["electrodes"].text
    assert 9 < cleared_s < 16
    assert not cleared


def test_an_electrode_that_is_bad_from_the_start_raises_none(viewing, make_setup):
    broken = replace(with_fault(first_trials(viewing, 20), "O1", "flat"), rig=Rig(bad=("o1",)))
    assert alarms_over(broken, make_setup()) == []


def test_refusals_show_while_their_records_wait_for_the_calibration(viewing, make_setup):
    broken = first_trials(viewing, 60)
    for name in ("O1", "Oz", "O2"):
        broken = with_fault(broken, name, "flat", 6.3)
    assert alarms_over(broken, make_setup())[-1][1]["trials"].electrodes == ("O1", "Oz", "O2")


def standing(pattern, every_s, reason="amplitude over 150 µV: Fp1, Fp2 and 3 more"):
    """For trials that are refused (x) or not (.), whether the alarm stands after each, and the watch."""
    watch, trials, marks = RefusalWatch(0), [], ""
    for number, mark in enumerate(pattern, 1):
        refused = {"status": Status.REJECTED, "reason": reason} if mark == "x" else {"status": Status.DECODED}
        trials.append(Trial(number, number * every_s, "1", **refused))
        watch.update(trials, ["Fp1", "Fp2", "Oz"], number * every_s)
        marks += "!" if watch.alarm else "."
    return marks, watch


def test_a_run_of_refusals_is_told_from_a_blink_at_any_pace():
    assert "!" not in standing("." * 30 + "x" * 9 + "." * 30, 0.2)[0]
    assert "!" not in standing("......xx......xxx......", 0.7)[0]
    for every_s in (0.7, 15):
        assert standing("......xxxxxxx........x", every_s)[0] == "..........!!!!!!!!...."
    assert standing("x" * 20, 0.2)[1].alarm.electrodes == ("Fp1", "Fp2")
    assert "!" not in standing("x" * 20, 0.7, reason="paused")[0]
    assert "(samples lost)" in standing("x" * 20, 0.7, reason="samples lost")[1].alarm.text


def test_scattered_refusals_give_one_steady_alarm():
    assert standing("x.xx..x." * 6, 0.7)[0] == "." * 19 + "!" * 29


def test_markers_raise_one_until_the_first_that_starts_a_trial():
    markers = MarkerFilter({"1", "2"})
    assert marker_alarm(markers, 12, has_source=True) is None
    assert "no marker stream" in marker_alarm(markers, 12, has_source=False).text
    assert "Start the pictures" in marker_alarm(markers, 40, has_source=True).text
    for text in ("start", "Response/yes", *["S 11"] * 3):
        markers.stimulus(text)
    assert marker_alarm(markers, 3, has_source=True) is None
    markers.stimulus("S 12")
    assert "(1, 2), and found only '11' (3×)" in marker_alarm(markers, 3, has_source=True).text
    markers.stimulus("S  1")
    assert marker_alarm(markers, 40, has_source=True) is None

import numpy as np
import pytest

from realtime.eeg.things import CHANNELS
from realtime.person.gains import GainWatch
from tests.support.channels import FULL, MUSE, eeglab, muse, unchecked

AT = 50


@pytest.fixture(scope="module")
def epochs(viewing):
    return unchecked(FULL, viewing)


def watched(epochs, names=CHANNELS):
    watch = GainWatch(names)
    return watch, {number: step for number, epoch in enumerate(epochs) if (step := watch.push(epoch))}


def stepped(epochs, gains, stop=None):
    changed = epochs.copy()
    changed[AT:stop] *= np.reshape(gains, (-1, 1))
    return changed


@pytest.mark.parametrize(("factor", "within"), [(0.1, 4), (0.4, 10), (3, 16), (10, 9)])
def test_a_step_on_all_channels_is_found_dated_and_undone(epochs, factor, within):
    watch, steps = watched(stepped(epochs, factor))
    ((number, step),) = steps.items()
    assert AT <= number < AT + within
    assert abs(number + 1 - step.trials_ago - AT) <= 2
    assert step.channels == CHANNELS
    assert "all channels" in step.message
    assert step.factor == pytest.approx(factor, rel=0.35)
    np.testing.assert_allclose(step.correction * factor, 1, rtol=0.35)
    np.testing.assert_allclose(watch.factors * factor, 1, rtol=0.15)


@pytest.mark.parametrize("factor", [0.2, 5])
def test_reseated_electrodes_are_named_and_the_others_left_alone(epochs, factor):
    moved = np.isin(CHANNELS, ("C3", "O2"))
    watch, steps = watched(stepped(epochs, np.where(moved, factor, 1)))
    assert {name for step in steps.values() for name in step.channels} == {"C3", "O2"}
    np.testing.assert_allclose(watch.factors[moved] * factor, 1, rtol=0.2)
    assert (watch.factors[~moved] == 1).all()


def test_an_electrode_that_was_loose_from_the_start_is_not_scaled_up_once_mended(epochs):
    loose = epochs.copy()
    loose[:AT, 5] += np.random.default_rng(0).normal(0, 300, loose[:AT, 5].shape)
    watch, steps = watched(loose)
    assert not steps
    np.testing.assert_array_equal(watch.factors, 1)


def test_a_gain_that_comes_back_leaves_no_factor(epochs):
    watch, steps = watched(stepped(epochs, 0.1, stop=AT + 20))
    assert len(steps) == 2
    assert (watch.factors == 1).all()


def test_a_burst_a_dead_channel_and_slow_drift_are_no_steps(epochs):
    changed = epochs * np.geomspace(1, 1.4, len(epochs))[:, None, None]
    changed[AT : AT + 6] += np.random.default_rng(0).normal(0, 200, changed[:6].shape)
    changed[AT + 20 :, 5] = 0
    assert not watched(changed)[1]


@pytest.mark.parametrize("run", ["sub-1_run-4", "sub-1_run-6", "sub-3_run-1"])
def test_real_runs_raise_no_alarm_until_their_gain_steps(public_data, run):
    real = muse(public_data, run)
    assert not watched(real, MUSE.channels)[1]
    watch, steps = watched(stepped(real, 0.1), MUSE.channels)
    assert len(steps) == 1
    np.testing.assert_allclose(watch.factors, 10, rtol=0.3)


def test_real_blinks_and_alpha_raise_no_alarm(public_data):
    recording, spec = eeglab(public_data)
    assert not watched(unchecked(spec, recording), spec.channels)[1]

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from realtime.eeg.rig import Rig
from realtime.epochs.clock import SampleClock, settle
from realtime.recordings.reading import read_recordings


def jittered(duration_s, chunk, jitter_s, seed=0, sfreq=1000):
    """True times from a crystal that is 200 ppm off, and stamps that share one error per chunk."""
    true_s = 5000 + np.arange(round(duration_s * sfreq)) / (sfreq * (1 + 200e-6))
    errors_s = np.random.default_rng(seed).uniform(-jitter_s, jitter_s, -(-len(true_s) // chunk))
    return true_s, true_s + np.repeat(errors_s, chunk)[: len(true_s)]


@pytest.mark.parametrize("chunk", [10, 32])
def test_an_hour_of_drift_and_jitter_keeps_onsets_within_2_ms(chunk):
    true_s, stamps_s = jittered(3600, chunk, 0.02)
    times_s, holes = settle(stamps_s, 1000)
    onsets_s = np.arange(true_s[0] + 30, true_s[-1] - 1, 0.2037)
    errors_s = true_s[np.searchsorted(times_s, onsets_s - 0.0005)] - onsets_s
    assert not len(holes)
    assert np.quantile(np.abs(errors_s), 0.99) < 0.002


@pytest.mark.parametrize(("jitter_s", "lost"), [(0, 1), (0.001, 10), (0.02, 100), (0.02, 5000)])
def test_a_loss_is_told_from_jitter(jitter_s, lost):
    _, stamps_s = jittered(40, 10, jitter_s)
    _, holes = settle(np.delete(stamps_s, np.s_[20_000 : 20_000 + lost]), 1000)
    assert holes.tolist() == [20_000]


@given(st.lists(st.integers(1, 3000), min_size=1, max_size=5), st.integers(0, 99))
def test_chunking_changes_no_time(sizes, seed):
    stamps_s = np.delete(jittered(8, 12, 0.02, seed, sfreq=250)[1], np.s_[900:960])
    edges = np.cumsum(np.resize(sizes, len(stamps_s)))
    clock = SampleClock(250)
    pieces = [piece for part in np.split(stamps_s, edges[edges < len(stamps_s)]) for piece in clock.push(part)]
    np.testing.assert_array_equal(np.concatenate([p.times_s for p in pieces + clock.flush()]), settle(stamps_s, 250)[0])


@pytest.mark.parametrize("name", ["sub-1_run-1", "sub-1_run-5", "sub-10_unix-time"])
def test_real_muse_stamps_step_back_with_nothing_lost(public_data, name):
    (recording,) = read_recordings(public_data / "muse-n170" / f"{name}.csv", Rig())
    times_s, holes = settle(recording.stamps_s, recording.stream.sfreq)
    assert recording.stream.sfreq == 256
    assert not len(holes)
    assert np.abs(times_s - recording.stamps_s).max() < 0.1


@pytest.mark.parametrize("burst", [32, 60])
def test_stamps_in_bursts_are_no_losses(burst):
    index = np.arange(250 * 60)
    _, holes = settle((index // burst + 1) * burst / 250 + index % burst * 1e-5, 250)
    assert holes.max(initial=0) < 250 * 5


def test_a_senders_timer_may_slip_a_little():
    _, stamps_s = jittered(40, 10, 0.0002)
    stamps_s += 0.004 * (np.arange(len(stamps_s)) // 5000)
    times_s, holes = settle(stamps_s, 1000)
    assert not len(holes)
    assert np.quantile(np.abs(times_s - stamps_s), 0.8) < 0.001

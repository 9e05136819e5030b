from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from offline.datasets.split import split_trials
from offline.datasets.store import EpochStore
from offline.datasets.trials import Trials
from offline.presets import PRESETS
from offline.training.batches import Batches
from realtime.epochs.spec import make_spec
from realtime.errors import UserError
from realtime.stimuli.pictures import Candidate


def trials(run_lengths, pictures):
    """Five a second. Each epoch holds its own stimulus number, then a 1 in a place of its own."""
    total = sum(run_lengths)
    stimulus = np.arange(total) % pictures
    return Trials(
        spec=make_spec(("Oz",), (0, 1), (1, 30), None),
        epochs=EpochStore([np.column_stack([stimulus, np.eye(total)])[:, None]]),
        stimulus=stimulus,
        run=np.repeat(np.arange(len(run_lengths)), run_lengths),
        onset_s=np.concatenate([0.2 * np.arange(length) for length in run_lengths]),
        stimuli=[Candidate(f"{number:03d}", ()) for number in range(pictures)],
        sources=(),
        origin="simulated",
    )


@given(st.lists(st.integers(150, 400), min_size=1, max_size=4), st.sampled_from([2, 10, 60]))
def test_the_sides_share_no_sample_and_with_many_pictures_no_picture(run_lengths, pictures):
    data = trials(run_lengths, pictures)
    split = split_trials(data, seed=0)
    times_s = 1000 * data.run + data.onset_s
    assert np.abs(times_s[split.training][:, None] - times_s[split.validation]).min() > 1.5
    shared = set(data.stimulus[split.training]) & set(data.stimulus[split.validation])
    assert len(shared) == (0 if pictures == 60 else pictures)


def test_too_few_trials_are_refused():
    with pytest.raises(UserError, match="Too little data"):
        split_trials(trials([20], 2), seed=0)


def test_batches_average_random_subsets_of_one_stimuluss_training_trials():
    batches = Batches(
        trials([400], 10), np.arange(320), np.arange(11), replace(PRESETS["paper"], batch_size=8), torch.device("cpu")
    )
    counts = set()
    for batch in batches.shuffled(np.random.default_rng(0)):
        torch.testing.assert_close(batch.epochs[:, 0, 0], batch.pictures.float())
        assert not batch.epochs[:, 0, 321:].any()
        counts |= set((batch.epochs[:, 0, 1:] > 0).sum(dim=1).tolist())
    assert 1 in counts
    assert max(counts) > 16

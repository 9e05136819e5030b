from dataclasses import replace

import numpy as np

from realtime.diagnostics.arrivals import Arrivals, MarkerTest
from realtime.eeg.rig import Rig
from realtime.eeg.stream import Channel


def test_codes_in_a_trigger_channel_are_sorted_by_the_table(viewing):
    samples = np.zeros((2000, 2))
    for start, code in ((100, 1), (500, 9), (900, 1)):
        samples[start : start + 20, 1] = code
    test = MarkerTest(Rig(), {"1", "2"})
    test.use_eeg(replace(viewing.stream, channels=(Channel("Oz"), Channel("Status"))))
    for chunk in np.array_split(samples, 19):
        test.add_samples(chunk)
    assert test.arrivals == Arrivals({"1": 2}, {"9": 1}, ("Status",))

"""The recent past of a stream, addressed by sample number."""

import numpy as np


class SampleBuffer:
    """A ring of samples and their times. Samples run ahead: a time is added once the clock has settled it."""

    def __init__(self, capacity: int, n_channels: int) -> None:
        self._capacity = capacity
        self._samples = np.zeros((capacity, n_channels), np.float32)
        # Each time is stored twice, so that any stretch of them is one sorted slice.
        self._times_s = np.zeros(2 * capacity)
        self._floor = 0
        self.written = 0
        self.timed = 0
        self.newest_s = -np.inf

    @property
    def oldest(self) -> int:
        return max(self._floor, self.written - self._capacity)

    def add_samples(self, samples: np.ndarray) -> None:
        start = self.written % self._capacity
        head = min(len(samples), self._capacity - start)
        self._samples[start : start + head] = samples[:head]
        self._samples[: len(samples) - head] = samples[head:]
        self.written += len(samples)

    def add_times(self, times_s: np.ndarray) -> None:
        start, rising_s = self.timed % self._capacity, np.maximum(times_s, self.newest_s)
        head = min(len(times_s), self._capacity - start)
        for copy in (0, self._capacity):
            self._times_s[copy + start : copy + start + head] = rising_s[:head]
            self._times_s[copy : copy + len(times_s) - head] = rising_s[head:]
        self.timed += len(times_s)
        self.newest_s = max(self.newest_s, float(times_s[-1]))

    def forget(self) -> None:
        """Give up the timed samples, so that time may start again lower."""
        self._floor, self.newest_s = self.timed, -np.inf

    def time_of(self, index: int) -> float:
        return float(self._times_s[index % self._capacity])

    def nearest(self, time_s: float) -> int:
        start = self.oldest % self._capacity
        return self.oldest + nearest_sample(self._times_s[start : start + self.timed - self.oldest], time_s)

    def read(self, first: int, stop: int) -> np.ndarray:
        if (start := first % self._capacity) + stop - first <= self._capacity:
            return self._samples[start : start + stop - first].copy()
        return self._samples.take(np.arange(first, stop) % self._capacity, axis=0)


def nearest_sample(times_s: np.ndarray, time_s: float) -> int:
    """The position in sorted `times_s` that is closest to `time_s`."""
    after = min(int(times_s.searchsorted(time_s)), len(times_s) - 1)
    return after - 1 if after and time_s - times_s[after - 1] < times_s[after] - time_s else after

"""Accuracy against repetitions, the evoked response, and hubness."""

import numpy as np

from gui.plot import Plot
from gui.widgets import Panel
from realtime.epochs.spec import EpochSpec
from realtime.scoring.insights import Insights
from realtime.scoring.intervals import wilson
from realtime.scoring.metrics import hubness_skew
from realtime.scoring.summaries import Accuracy

_MOST_HUBS = 200


class RepetitionsPanel(Panel):
    def __init__(self, candidates: int) -> None:
        self._plot = Plot("repetitions (answers)")
        super().__init__("Accuracy by repetitions, with 95% intervals", self._plot)
        self.remark.setText("It needs a stimulus table, and ranked trials.")
        self._plot.percent_axis()
        self._candidates = candidates
        self.top1, self._chance = (
            self._plot.curve("right", "top-1", width=2),
            self._plot.curve("wrong", "chance", width=2, dashed=True),
        )
        self._intervals = self._plot.curve("right")

    def show_accuracy(self, accuracy: Accuracy) -> None:
        """A summary of format version 1 has its single trials only in the headline, and no intervals."""
        rates = sorted({rate.repetitions: rate for rate in (*accuracy.accumulated, accuracy)}.items())
        self.top1.setData([100 * rate.top1 for _, rate in rates], symbol="o", symbolSize=7)
        ends = [wilson(rate.top1, rate.answers) for _, rate in rates]
        self._intervals.setData(np.arange(len(rates)).repeat(2), 100 * np.ravel(ends), connect="pairs")
        self._chance.setData([-0.3, len(rates) - 0.7], [100 / self._candidates] * 2)
        self._plot.getAxis("bottom").setTicks([[(place, f"{n} ({r.answers})") for place, (n, r) in enumerate(rates)]])
        self.remark.setText(accuracy.in_words())


class EvokedPanel(Panel):
    def __init__(self, spec: EpochSpec) -> None:
        plot = Plot("time after the onset (ms)", "µV")
        super().__init__("Evoked response", plot)
        self._names = spec.channels
        self._times_ms = 1000 * (spec.window_s[0] + np.arange(spec.n_samples) / spec.sfreq)
        self._all, self.largest = plot.curve("faint"), plot.curve("right", width=2)

    def show_insights(self, insights: Insights) -> None:
        evoked, joined = insights.evoked_uv, np.arange(len(self._times_ms)) < len(self._times_ms) - 1
        largest = int(np.ptp(evoked, axis=1).argmax())
        self._all.setData(np.tile(self._times_ms, len(evoked)), evoked.ravel(), connect=np.tile(joined, len(evoked)))
        self.largest.setData(self._times_ms, evoked[largest])
        self.remark.setText(f"The mean of {insights.trials} trials; {self._names[largest]} is in bold.")


class HubnessPanel(Panel):
    def __init__(self) -> None:
        self._plot = Plot("candidates, most often retrieved first")
        super().__init__("Hubness", self._plot)
        self.before = self._plot.curve("wrong", "cosine", width=2, dashed=True)
        self.after = self._plot.curve("right", "calibrated", width=2)

    def show_insights(self, insights: Insights) -> None:
        for curve, counts in ((self.before, insights.before), (self.after, insights.after)):
            largest = np.sort(counts)[::-1][:_MOST_HUBS]
            curve.setData(np.arange(1, len(largest) + 1), largest)
        self._plot.setYRange(0, 1.15 * max(insights.before.max(), insights.after.max(), 1), padding=0)
        skews = f"{hubness_skew(insights.before):.2f} before, {hubness_skew(insights.after):.2f} after"
        self.remark.setText(f"Times in the top {insights.depth}. Skew: {skews}.")

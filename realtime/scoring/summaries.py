"""What a session or an evaluation adds up to. These are the fields of `summary.json` and of `evaluate --json`."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from realtime.scoring.intervals import Interval, wilson

LEARNT, RELEARNT = "learnt", "relearnt"
_SEEN = {
    "all": "pictures seen in training",
    "some": "some pictures seen in training",
    "none": "pictures not seen in training",
    LEARNT: "each trial scored before it was learnt from",
    RELEARNT: "some trials learnt from before they were scored",
}


class Figures(BaseModel):
    """A field that was never set does not apply, and is not written."""

    model_config = ConfigDict(frozen=True)

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)


class Conditions(Figures):
    """What every accuracy must be read with. `pictures_seen` in training is all, some, none, `LEARNT` or `RELEARNT`."""

    eeg: str
    candidates: int
    pictures_seen: str

    def in_words(self) -> str:
        return f"{self.eeg} EEG, {self.candidates} candidates, {_SEEN[self.pictures_seen]}"


class Shares(Figures):
    """How often the picture that was shown came first, and how often among the first five.

    Intervals are of 95 %. The summary of an earlier release has none.
    """

    top1: float
    top5: float
    top1_interval: Interval | None = None
    top5_interval: Interval | None = None


def share_fields(top1: float, top5: float, answers: int) -> dict[str, Any]:
    """The fields of `Shares`, for that many answers."""
    return {"top1": top1, "top5": top5, "top1_interval": wilson(top1, answers), "top5_interval": wilson(top5, answers)}


class Rate(Shares):
    """Of `answers` that each come from `repetitions` trials."""

    repetitions: int
    answers: int
    bits_per_minute: float | None = None


class Revised(Shares):
    """Of each stimulus's last answer, revisions included."""

    median_repetitions: float
    answers: int


class Singly(Figures):
    """What only single trials give. The figures of classes are for two classes, or unequal ones.

    `tested` names the figure whose permutation test gave `p_value`. If the pictures seldom changed within a run
    there is no test, and p is 1. `commonest_share` is the top-1 of always naming the picture that was shown most.
    """

    calibration_error: float | None = None
    auc: float | None = None
    auc_interval: Interval | None = None
    balanced_accuracy: float | None = None
    balanced_accuracy_interval: Interval | None = None
    commonest_share: float | None = None
    p_value: float | None = None
    tested: str | None = None
    at_chance: bool | None = None


class Headline(Singly, Rate, Conditions):
    """`top1_with_refused` counts the `refused` trials of these candidates as wrong."""

    chance_top1: float | None = None
    chance_top5: float | None = None
    refused: int | None = None
    top1_with_refused: float | None = None
    top1_with_refused_interval: Interval | None = None


class EarlyRate(Singly, Shares):
    """Of the early answers, which each come from one trial's EEG up to `after_ms`."""

    after_ms: float
    answers: int


class Accuracy(Headline):
    """Of single trials. `accumulated` has the accuracy at 1, 2, 4, ... repetitions."""

    accumulated: tuple[Rate, ...]
    revised: Revised | None = None
    early: EarlyRate | None = None


class Latency(Figures):
    p50: float
    p99: float


class Person(Figures):
    """What was fitted to the person at the end. `alignment` is auto, off, or with an old model unavailable.

    `gains` are the smallest and the largest factor that bring a channel to the scale of the training EEG.
    """

    delay_ms: float
    alignment: str
    delay_uncertain: bool = False
    gains: tuple[float, ...] | None = None
    gain_steps: int = 0
    blink_components: int = 0
    reject_uv: float | None = None
    notes: tuple[str, ...] = ()

    def delay_in_words(self) -> str:
        if self.alignment != "auto":
            return "not aligned"
        return f"delay {self.delay_ms:.0f} ms" + (", uncertain" if self.delay_uncertain else "")


class Summary(Figures):
    """`counts` is by status, and `reasons` by the cause of a refusal. A session that only records has neither,
    but counts its `usable` trials by candidate. The model was `trained_on` at least that many of the trials.

    `incomplete` says what the session lacks, and `notes` what else went wrong. `recorded_s` of EEG are on disk, and
    `lost_s` more came but could not be written.
    """

    counts: dict[str, int]
    reasons: dict[str, int] = {}
    usable: dict[str, int] = {}
    trained_on: int = 0
    latency_ms: Latency | None = None
    accuracy: Accuracy | None = None
    person: Person | None = None
    participant: str | None = None
    simulated: bool = False
    ignored_markers: dict[str, int] = {}
    device: str | None = None
    method: str | None = None
    model_id: str | None = None
    recording: str | None = None
    recorded_s: float | None = None
    lost_writes: int = 0
    decoder_failures: int = 0
    session: str | None = None
    lost_s: float = 0.0
    moved_to: str | None = None
    incomplete: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


class Batch(Figures):
    """The papers' protocol: each stimulus is the mean of all its repetitions, and all are ranked together."""

    median_repetitions: float
    answers: int
    recall: dict[int, float]
    hubness_skew: float
    occurrences: dict[str, int | float]
    class_recall: dict[str, float]


class Evaluation(Headline):
    """Of recordings, the headline is of single trials. Of a data set, it is of all repetitions."""

    method: str
    counts: dict[str, int] = {}
    reasons: dict[str, int] = {}
    trained_on: int = 0
    early: EarlyRate | None = None
    person: Person | None = None
    subjects: dict[str, Shares] = {}
    by_repetitions: tuple[Rate, ...]
    batch: Batch
    notes: tuple[str, ...]

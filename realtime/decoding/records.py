"""What the decoder gives out. The fields of these records are part of the public contract."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from realtime.epochs.outcomes import Status

TOP = 5
DIGITS = 6


@dataclass(frozen=True)
class Answer:
    """A ranking from `repetitions` trials, best first. `confidence` is the probability that the first is right."""

    top: tuple[str, ...]
    scores: tuple[float, ...]
    probabilities: tuple[float, ...]
    undecided: bool
    repetitions: int = 1
    settled: bool = False

    @property
    def confidence(self) -> float:
        return self.probabilities[0]

    def ranking(self) -> dict[str, Any]:
        return {
            "top": list(self.top),
            "scores": [round(score, DIGITS) for score in self.scores],
            "probabilities": [round(probability, DIGITS) for probability in self.probabilities],
            "confidence": round(self.confidence, DIGITS),
            "undecided": self.undecided,
        }

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        top, scores, probabilities = (tuple(fields[name]) for name in ("top", "scores", "probabilities"))
        return cls(
            top, scores, probabilities, fields["undecided"], fields.get("repetitions", 1), fields.get("settled", False)
        )


class Group(NamedTuple):
    """The best candidates from the last `repetitions` trials of a marker."""

    repetitions: int
    top: tuple[str, ...]


@dataclass(frozen=True)
class Trial:
    """`answer` comes from this trial alone, and `accumulated` from all trials of its marker so far.

    A marker's trials are also cut into consecutive groups of 2, 4, 8 and so on. `groups` has the answers of those
    that end with this trial, but for a first group, whose answer is `accumulated`.
    """

    number: int
    onset_s: float
    marker: str
    status: Status
    answer: Answer | None = None
    accumulated: Answer | None = None
    reason: str | None = None
    interpolated: tuple[str, ...] = ()
    recording: str | None = None
    latency_ms: float | None = None
    groups: tuple[Group, ...] = ()
    delay_ms: float | None = None
    session: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The record as its line of JSON has it."""
        fields = {"trial": self.number, "onset": round(self.onset_s, DIGITS), "marker": self.marker}
        fields["status"] = self.status.value
        if self.answer is not None:
            fields |= self.answer.ranking()
        if (pooled := self.accumulated) is not None:
            fields["accumulated"] = {"repetitions": pooled.repetitions, **pooled.ranking(), "settled": pooled.settled}
        optional = {
            "groups": {str(group.repetitions): list(group.top) for group in self.groups} or None,
            "delay_ms": self.delay_ms,
            "latency_ms": None if self.latency_ms is None else round(self.latency_ms, 3),
            "reason": self.reason,
            "interpolated": list(self.interpolated) or None,
            "recording": self.recording,
            "session": self.session,
        }
        return fields | {name: value for name, value in optional.items() if value is not None}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        return cls(
            number=fields["trial"],
            onset_s=fields["onset"],
            marker=fields["marker"],
            status=Status(fields["status"]),
            answer=Answer.from_dict(fields) if "top" in fields else None,
            accumulated=Answer.from_dict(fields["accumulated"]) if "accumulated" in fields else None,
            reason=fields.get("reason"),
            interpolated=tuple(fields.get("interpolated", ())),
            recording=fields.get("recording"),
            delay_ms=fields.get("delay_ms"),
            session=fields.get("session"),
            latency_ms=fields.get("latency_ms"),
            groups=tuple(Group(int(size), tuple(top)) for size, top in fields.get("groups", {}).items()),
        )


@dataclass(frozen=True)
class Revision:
    """The batch's answer after trial `after_trial`, for the `repetitions` trials of `marker` up to `trial`."""

    after_trial: int
    trial: int
    marker: str
    repetitions: int
    top: tuple[str, ...]
    scores: tuple[float, ...]
    session: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The record as its line of JSON has it."""
        scores = [round(score, DIGITS) for score in self.scores]
        fields = {"kind": "revision", **vars(self), "top": list(self.top), "scores": scores}
        return {name: value for name, value in fields.items() if value is not None}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        top, scores = tuple(fields["top"]), tuple(fields["scores"])
        after_trial, trial, marker, repetitions = (fields[n] for n in ("after_trial", "trial", "marker", "repetitions"))
        return cls(after_trial, trial, marker, repetitions, top, scores, fields.get("session"))


@dataclass(frozen=True)
class Early:
    """A first answer for trial `trial`, from the EEG up to `after_ms` after its onset. The trial's record follows."""

    trial: int
    onset_s: float
    marker: str
    after_ms: float
    top: tuple[str, ...]
    scores: tuple[float, ...]
    confidence: float
    session: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The record as its line of JSON has it."""
        return {
            "kind": "early",
            "trial": self.trial,
            "onset": round(self.onset_s, DIGITS),
            "marker": self.marker,
            "after_ms": self.after_ms,
            "top": list(self.top),
            "scores": [round(score, DIGITS) for score in self.scores],
            "confidence": round(self.confidence, DIGITS),
        } | ({} if self.session is None else {"session": self.session})

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        trial, onset_s, marker, after_ms = (fields[name] for name in ("trial", "onset", "marker", "after_ms"))
        top, scores = tuple(fields["top"]), tuple(fields["scores"])
        return cls(trial, onset_s, marker, after_ms, top, scores, fields["confidence"], fields.get("session"))


Record = Trial | Revision


def record_from_dict(fields: dict[str, Any]) -> Record:
    return Revision.from_dict(fields) if fields.get("kind") == "revision" else Trial.from_dict(fields)


def place(record: Record) -> int:
    """The number of the trial with which, or after which, a record came."""
    return record.number if isinstance(record, Trial) else record.after_trial

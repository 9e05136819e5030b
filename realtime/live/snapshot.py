"""A live session's state and figures at one moment, for a window or a terminal."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np

from realtime.decoding.pipeline import Pipeline
from realtime.decoding.records import Early
from realtime.diagnostics.quality import Quality
from realtime.eeg.stream import StreamDescription
from realtime.epochs.outcomes import Status
from realtime.live.alarms.alarm import Alarm, Part
from realtime.live.counting import TrialCounts
from realtime.live.decoding import LiveDecoding
from realtime.scoring.accuracy import Tally
from realtime.scoring.insights import Insights
from realtime.scoring.person import person_figures
from realtime.scoring.summaries import Accuracy, Person

_RECENT_LATENCIES = 100


class State(StrEnum):
    WAITING = "Waiting for EEG"
    RECORDING = "Recording"
    CATCHING_UP = "Catching up"
    CALIBRATING = "Calibrating"
    DECODING = "Decoding"
    REFUSING = "Refusing trials"
    PAUSED = "Paused"
    FINISHED = "Finished"


@dataclass(frozen=True)
class Snapshot:
    """`faults` are those that hold now, by the part at fault. `early` is the latest whose trial has no record.

    `other_amplifiers` are on offer while the session's own is missing, each under the key that `use_amplifier` takes.
    The `alarms` are among the faults. `quality` is of the last seconds of EEG, and `marked` are the electrodes that
    the operator has marked bad. Only a session that does not decode has `trial_counts`.
    """

    state: State
    source: str = ""
    simulated: bool = False
    recorded_s: float = 0.0
    disk_failing: bool = False
    window_count: int = 0
    counts: dict[Status, int] = field(default_factory=dict)
    accuracy: Accuracy | None = None
    recent: Tally = field(default_factory=Tally)
    latency_ms: float | None = None
    insights: Insights | None = None
    person: Person | None = None
    calibrated: bool = False
    early: Early | None = None
    marker_stream: str | None = None
    faults: dict[str, str] = field(default_factory=dict)
    last_warning: str | None = None
    other_amplifiers: dict[str, StreamDescription] = field(default_factory=dict)
    alarms: tuple[Alarm, ...] = ()
    quality: Quality | None = None
    marked: tuple[str, ...] = ()
    trial_counts: TrialCounts | None = None


def decoding_snapshot(recording: Snapshot, decoding: LiveDecoding) -> Snapshot:
    """The snapshot of the recording, with what the decoder adds to it."""
    pipeline, ledger = decoding.pipeline, decoding.ledger
    with ledger.lock:
        board = ledger.scoreboard
        latencies_ms = board.latencies_ms[-_RECENT_LATENCIES:]
        return replace(
            recording,
            state=_state(pipeline, recording.alarms) if recording.state is State.RECORDING else recording.state,
            window_count=0 if pipeline is None else pipeline.decoder.window_count,
            counts=dict(board.counts),
            accuracy=board.running(final=recording.state is State.FINISHED),
            recent=board.accuracy.recent,
            latency_ms=float(np.median(latencies_ms)) if latencies_ms else None,
            insights=ledger.insights,
            person=None if pipeline is None or pipeline.person.fit is None else person_figures(pipeline),
            calibrated=pipeline is not None and not pipeline.calibrating,
            early=ledger.early,
            faults=recording.faults | decoding.faults,
        )


def _state(pipeline: Pipeline | None, alarms: tuple[Alarm, ...]) -> State:
    if pipeline is None:
        return State.CATCHING_UP
    if pipeline.intake.paused:
        return State.PAUSED
    if any(alarm.part is Part.TRIALS for alarm in alarms):
        return State.REFUSING
    return State.CALIBRATING if pipeline.calibrating else State.DECODING

"""A live session in the terminal."""

from bicap.amplifier_prompt import AmplifierPrompt
from bicap.console import say
from realtime.decoding.records import Revision, Trial, place
from realtime.live.alarms.alarm import Part
from realtime.live.feed import drain
from realtime.live.session import LiveSession
from realtime.live.snapshot import Snapshot, State
from realtime.scoring.wording import headline_in_words, percent

_POLL_S = 0.1
_PROGRESS_EVERY = 10
_ACCURACY_EVERY = 25
_RECORDED_EVERY_S = 10
_REMIND_EVERY_S = 10


class Ticker:
    def __init__(self, session: LiveSession) -> None:
        self._session = session
        self._truth = session.setup.truth if session.setup else {}
        self._said: dict[str, object] = {}
        self._standing: set[Part] = set()
        self._prompt = AmplifierPrompt(session)

    def follow(self) -> None:
        while not self._session.wait(_POLL_S):
            self._update()
        self._update()

    def _update(self) -> None:
        snapshot, feed = self._session.snapshot(), self._session.feed
        self.show([record for record in drain(feed.records) if place(record) > feed.resumed_after], snapshot)

    def show(self, records: list[Trial | Revision], snapshot: Snapshot) -> None:
        if snapshot.simulated and self._is_new("simulated", True):
            say("SIMULATED EEG: no person is being recorded.")
        revisions: dict[int, int] = {}
        for record in records:
            if isinstance(record, Revision):
                revisions[record.after_trial] = revisions.get(record.after_trial, 0) + 1
            else:
                say(self._trial_line(record))
        for after_trial, count in revisions.items():
            say(f"After trial {after_trial}: {count} revised.")
        self._progress(snapshot)
        self._remind(snapshot)
        self._prompt.show(snapshot.other_amplifiers)

    def _remind(self, snapshot: Snapshot) -> None:
        """The log announces an alarm. It is said again while it stands, since the trials' lines push it away."""
        due = self._is_new("reminded", snapshot.recorded_s // _REMIND_EVERY_S)
        for alarm in snapshot.alarms if due else ():
            if alarm.part in self._standing:
                say(f"ALARM, still: {alarm.text}")
        self._standing = {alarm.part for alarm in snapshot.alarms}

    def _progress(self, snapshot: Snapshot) -> None:
        setup, accuracy, recent = self._session.setup, snapshot.accuracy, snapshot.recent
        if snapshot.state is State.RECORDING and self._is_new("recorded", snapshot.recorded_s // _RECORDED_EVERY_S):
            counts = "" if snapshot.trial_counts is None else f" {snapshot.trial_counts.in_words()}"
            say(f"Recording: {snapshot.recorded_s:.0f} s so far.{counts}")
        if setup is None:
            return
        if snapshot.state is State.CALIBRATING and self._is_new("window", snapshot.window_count // _PROGRESS_EVERY):
            say(f"Calibrating: {snapshot.window_count} of {setup.options.calibration_trials} trials.")
        if accuracy and (step := accuracy.answers // _ACCURACY_EVERY) and self._is_new("accuracy", step):
            latest = f" The last {recent.answers} give {percent(recent.shares[0], recent.fields()['top1_interval'])}."
            say(headline_in_words(accuracy) + latest * setup.options.learn)

    def _trial_line(self, trial: Trial) -> str:
        shown = self._truth.get(trial.marker, f"marker {trial.marker}")
        start = f"{trial.number:5d} {trial.status:<11} {shown:<14}"
        if (answer := trial.answer) is None:
            return f"{start} {trial.reason}"
        ranking = ", ".join(f"{name} {score:.2f}" for name, score in zip(answer.top, answer.scores, strict=True))
        notes = [f"p {answer.confidence:.2f}" + (" undecided" if answer.undecided else "")]
        if (pooled := trial.accumulated) is not None and pooled.repetitions > 1:
            settled = " settled" if pooled.settled else ""
            notes.append(f"over {pooled.repetitions}: {pooled.top[0]} p {pooled.confidence:.2f}{settled}")
        if trial.latency_ms is not None:
            notes.append(f"{trial.latency_ms:.1f} ms")
        return f"{start} -> {ranking} | {' | '.join(notes)}"

    def _is_new(self, topic: str, value: object) -> bool:
        previous, self._said[topic] = self._said.get(topic), value
        return value != previous

"""One run of a live session in its folder: its recording, its journal and its trials, up to its summary."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from realtime.decoding.inputs import Begun, Finished, Input, Recalibrate
from realtime.decoding.records import place
from realtime.eeg.rig import Rig
from realtime.live.acquisition import Acquisition
from realtime.live.alarms.watch import Sight, Watch
from realtime.live.catching_up import caught_up
from realtime.live.counting import TrialCounter, TrialCounts
from realtime.live.decoding import LiveDecoding, Prepare
from realtime.live.feed import Feed
from realtime.live.marks import Marks
from realtime.live.snapshot import Snapshot, State, decoding_snapshot
from realtime.live.takings import Takings
from realtime.messages import logger
from realtime.recordings.xdf_writer import XdfWriter
from realtime.replay.live_folder import LiveFolder
from realtime.replay.no_trials import no_trials_message
from realtime.scoring.summaries import Summary
from realtime.store import layout
from realtime.store.folder import SessionFolder
from realtime.store.journal import Journal
from realtime.store.ledger import Ledger, Listener, Publish
from realtime.store.session import SavedSession
from realtime.store.setup import Setup

log = logger(__name__)

_EARLIER = "Before it was resumed: "


class Run:
    """One thread makes it, hands it what `acquisition` gives, and finishes it. `saved` is what it resumes."""

    def __init__(
        self,
        folder: SessionFolder,
        setup: Setup | None,
        rig: Rig,
        saved: SavedSession | None,
        feed: Feed,
        listeners: Sequence[Listener],
        publish: Publish,
        marks: Marks,
    ) -> None:
        self._folder, self._saved, self._feed, self._marks = folder, saved, feed, marks
        earlier, recording = layout.recording_files(folder.path), layout.first_free(folder.path / layout.RECORDING)
        (folder.path / layout.SUMMARY).unlink(missing_ok=True)  # an earlier run's would pass for the whole session's
        ledger = None if setup is None else Ledger(folder, setup, listeners, saved, publish)
        self.acquisition = Acquisition(XdfWriter(recording, rig), rig)
        self._takings = Takings(folder.safe.add(self.acquisition.recorder.file), seek_markers=setup is None)
        self._journal = Journal(folder.lines(layout.INPUTS), recording)
        self._had_markers = False
        self.watch = Watch(0 if saved is None else saved.last_trial)
        self._worker: LiveDecoding | TrialCounter
        opening: list[Input] = [Begun(setup.options.limit if setup else None, marks.at_start)]
        if setup is not None and ledger is not None:
            prepare: Prepare = lambda executor: (setup.pipeline(executor), [])  # noqa: E731
            if saved is not None:
                feed.resumed_after = saved.last_trial
                feed.records.extend(record for record in saved.records if place(record) > ledger.stage[1])
                prepare = partial(caught_up, saved, earlier, setup)
                opening += _after_a_short_window(saved)
            self._worker = LiveDecoding(prepare, ledger)
        else:
            self._worker = TrialCounter(folder, None if saved is None else partial(_inputs_of, saved, earlier))
        self.hand_over(opening)

    @property
    def decoding(self) -> LiveDecoding | None:
        return self._worker if isinstance(self._worker, LiveDecoding) else None

    @property
    def trial_counts(self) -> TrialCounts | None:
        return self._worker.counts if isinstance(self._worker, TrialCounter) else None

    @property
    def done(self) -> bool:
        return self.decoding is not None and self.decoding.done

    def hand_over(self, items: list[Input]) -> None:
        """Their samples and markers are on disk already."""
        for item in items:
            self._journal.add(item)
            self._worker.backlog.put(item, self.acquisition.arrival_s)
            self.watch.add(item)
            self._feed.add_signal(item)
            self._takings.add(item)
        self._had_markers |= self.acquisition.markers is not None

    def finish(self, notes: Sequence[str]) -> Summary:
        """The recording is closed before the decoder is waited for. The `notes` go into the summary."""
        self.hand_over([Finished()])
        self._folder.safe.keep_safe(last_chance=True)
        self.acquisition.recorder.close()
        summary, decoding = Summary(counts={}), self.decoding
        self._worker.join()
        if decoding is not None and decoding.pipeline is not None:
            summary = decoding.ledger.close(decoding.pipeline)
        elif (counts := self.trial_counts) is not None:
            summary = Summary(counts={}, usable=counts.usable, reasons=counts.refused, ignored_markers=counts.ignored)
        self._folder.safe.keep_safe(last_chance=True)
        return self._folder.save_summary(self._completed(summary, [*notes, *self.watch.notes()]))

    def sight(self) -> Sight:
        """Any thread may ask."""
        acquisition, worker = self.acquisition, self._worker
        has_stream = acquisition.markers is not None
        return Sight(worker.intake, worker.latest, self._marks.bad, acquisition.recorded_s, has_stream)

    def snapshot(self, snapshot: Snapshot) -> Snapshot:
        """Any thread may ask. It adds to what the session knows itself."""
        acquisition, started, safe = self.acquisition, self._feed.started, self._folder.safe
        markers, under_way = acquisition.markers, snapshot.state is not State.FINISHED
        alarms, receiving = self.watch.alarms, under_way and acquisition.receiving
        faults = {
            "eeg": under_way and started is not None and not acquisition.receiving and "No samples are coming.",
            "markers": under_way and self._had_markers and markers is None and "The marker stream has gone.",
            "disk": safe.fault,
            "folder": " ".join(safe.notes),
        }
        snapshot = replace(
            snapshot,
            state=State.RECORDING if receiving else snapshot.state,
            source=started.stream.name if started else "",
            simulated=started is not None and started.stream.simulated,
            recorded_s=acquisition.recorded_s,
            disk_failing=bool(faults["disk"]),
            marker_stream=None if markers is None else markers.stream.name,
            faults=snapshot.faults
            | {alarm.part.value: alarm.text for alarm in alarms}
            | {part: fault for part, fault in faults.items() if fault},
            alarms=alarms,
            quality=self.watch.quality if receiving else None,
            trial_counts=self.trial_counts,
        )
        return snapshot if self.decoding is None else decoding_snapshot(snapshot, self.decoding)

    def _completed(self, summary: Summary, notes: Sequence[str]) -> Summary:
        came_s, file = self.acquisition.recorded_s, self.acquisition.recorder.file
        lost_s = round(came_s if file.gone else self._takings.unwritten_s, 3)
        failures = 0 if self.decoding is None else self.decoding.failures.total()
        lacks = {
            f"{lost_s:.1f} s of the {came_s:.1f} s of EEG were not saved.": lost_s > 0,
            "No EEG came.": not came_s and self._saved is None,
            "The recording has no stimulus marker, so it gives no trials.": came_s > 0 and self._takings.unmarked,
            f"Decoding failed {failures} times, so trials may be missing. `bicap decode` tries again.": failures > 0,
        }
        if came_s and self.decoding is not None and summary.counts and not any(summary.counts.values()):
            keys = self.decoding.ledger.stage[0].keys
            lacks[no_trials_message(keys, Counter(summary.ignored_markers))] = True
        if came_s and (counts := self.trial_counts) is not None and not self._takings.unmarked:
            why = no_trials_message(self._folder.settings.labels, Counter(counts.ignored))
            lacks["None of its trials is usable." if counts.trials else why] = not any(counts.usable.values())
        before = (self._saved and self._saved.summary) or Summary(counts={})
        still_lost = _earlier(lack for lack in before.incomplete if before.lost_writes or lack.startswith(_EARLIER))
        news = {
            "lost_s": round(before.lost_s + lost_s, 3),
            "incomplete": (*still_lost, *summary.incomplete, *(lack for lack, holds in lacks.items() if holds)),
            "notes": (*_earlier(before.notes), *notes, *summary.notes),
        }
        facts = {
            "session": self._folder.session_id,
            "recording": file.path.name,
            "recorded_s": round(max(came_s - lost_s, 0), 3),
            "decoder_failures": failures,
        }
        return summary.model_copy(update=facts | {name: value for name, value in news.items() if value})


def _inputs_of(saved: SavedSession, recordings: list[Path]) -> Iterable[Input]:
    return LiveFolder(saved, Rig(), None, recordings).inputs(lambda: 0)


def _earlier(remarks: Iterable[str]) -> list[str]:
    return [_EARLIER + remark.removeprefix(_EARLIER) for remark in remarks]


def _after_a_short_window(saved: SavedSession) -> list[Input]:
    if count := saved.short_window:
        needed = saved.settings.options.calibration_trials
        log.warning("The calibration had only %d of its %d trials, so it starts again.", count, needed)
    return [Recalibrate()] if count else []

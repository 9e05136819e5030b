"""`bicap report`: one HTML file that needs no other, and its tables and figures beside it."""

from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from realtime.calibration.settings import DEVELOPMENT_NOTE, Method
from realtime.epochs.outcomes import Status, cause
from realtime.errors import listing
from realtime.files import sha256, write_atomically
from realtime.presentation.logbook import folder_beside, read_events
from realtime.reporting import eeg_plots, plots, why
from realtime.reporting.accuracy import gallery_section
from realtime.reporting.analysis import Analysis
from realtime.reporting.diagnosis import diagnose
from realtime.reporting.exports import FOLDER, Exports
from realtime.reporting.methods import method_rows
from realtime.scoring import wording
from realtime.scoring.metrics import hubness_matters, hubness_skew
from realtime.store.controls import Action
from realtime.store.layout import REPORT
from realtime.store.saved import read_insights
from realtime.store.session import SavedSession


def write_report(folder: Path) -> Path:
    analysis, exports = Analysis(SavedSession.read(folder)), Exports()
    with exports.drawing():
        parts = _overview(analysis, exports) | _answers(analysis, exports) | _eeg(analysis, exports)
        parts |= _rig(analysis, exports)
    renamed = exports.write(folder / FOLDER)
    loader = jinja2.PackageLoader(__package__, "")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {"percent": "{:.1%}".format, "listing": listing}
    page = environment.get_template("report.html.jinja").render(parts, words=wording, exports=FOLDER, renamed=renamed)
    write_atomically(folder / REPORT, page.encode(errors="replace"))
    return folder / REPORT


def _overview(analysis: Analysis, exports: Exports) -> dict[str, Any]:
    session, settings = analysis.session, analysis.session.settings
    finding, methods = diagnose(session, analysis), list(method_rows(analysis))
    exports.table("methods", ("what", "how"), methods)
    return {
        "name": session.folder.resolve().name,
        "session": session,
        "settings": settings,
        "analysis": analysis,
        "warnings": _warnings(analysis),
        "counts": Counter(trial.status for trial in session.trials),
        "finding": finding,
        "by_shift": finding and why.shift_chart(analysis, exports),
        "methods": methods,
        "recordings": {path.name: sha256(path) for path in session.recording_paths() if path.is_file()},
    }


def _warnings(analysis: Analysis) -> list[str]:
    session, options = analysis.session, analysis.session.settings.options
    on_things = any(path.name.startswith("raw_eeg_") for path in session.recording_paths())
    at_chance = analysis.model is not None and analysis.model.manifest.provenance.at_chance and not options.learn
    notes = [*(session.summary.notes if session.summary else ()), *analysis.training_notes]
    notes += [wording.MODEL_AT_CHANCE] * at_chance
    notes += [DEVELOPMENT_NOTE] * (on_things and options.method in (Method.DEFAULT, Method.BALANCED))
    return list(dict.fromkeys(notes))


def _answers(analysis: Analysis, exports: Exports) -> dict[str, Any]:
    session, stages, insights = analysis.session, analysis.stages, read_insights(analysis.session.folder)
    # A session that decodes begins by naming its gallery.
    log = [c for n, c in enumerate(session.controls) if n or c.action is not Action.GALLERY]
    if log:
        rows = ((c.after_trial, c.action.value, c.electrode, c.text) for c in log)
        exports.table("operator", ("after_trial", "action", "electrode", "text"), rows)
    events, sections = [control.after_trial for control in log], []
    for number, scored in enumerate(stages, 1):
        prefix = f"gallery-{number}-" * (len(stages) > 1)
        sections.append(gallery_section(scored, session.gallery(scored.stage), events, exports, prefix))
    refused = (trial for trial in session.trials if trial.reason and trial.status is not Status.CALIBRATION)
    reasons = Counter((trial.status.value, cause(trial.reason or "")) for trial in refused).most_common()
    if reasons:
        exports.table("refused", ("trials", "status", "reason"), ((count, *reason) for reason, count in reasons))
    has_hubs = insights is not None and insights.after.any() and hubness_matters(len(insights.after))
    return {
        "sections": list(filter(None, sections)),
        "log": log,
        "reasons": reasons,
        "hubness": insights and has_hubs and exports.figure("hubness", plots.hubness_plot(insights)),
        "skews": insights and has_hubs and (hubness_skew(insights.before), hubness_skew(insights.after)),
    }


def _eeg(analysis: Analysis, exports: Exports) -> dict[str, Any]:
    session, spec = analysis.session, analysis.session.settings.spec
    shifted = [trial for trial in session.trials if trial.answer is not None and trial.delay_ms is not None]
    insights, saved = read_insights(session.folder), None
    if isinstance(analysis.epochs, str) and spec and insights and insights.trials:
        saved = insights.trials, exports.figure("evoked", eeg_plots.saved_evoked_plot(insights, spec))
    return {
        "information": why.information_section(analysis, exports),
        "evoked": why.evoked_section(analysis, exports),
        "saved_evoked": saved,
        "response": why.response_section(analysis, exports),
        "person": session.summary and session.summary.person,
        "delays": [(ms, next(run).number) for ms, run in groupby(shifted, lambda trial: trial.delay_ms)],
    }


def _rig(analysis: Analysis, exports: Exports) -> dict[str, Any]:
    trials, signals = analysis.session.trials, analysis.signals
    beside = folder_beside(analysis.session.folder.resolve())
    latencies_ms = np.array([t.latency_ms for t in trials if t.status is Status.DECODED and t.latency_ms is not None])
    faults = [
        (signal.file, electrode, condition.value, share)
        for signal in signals
        for electrode, shares in signal.faults.items()
        for condition, share in shares.items()
    ]
    if faults:
        exports.table("electrodes", ("recording", "electrode", "fault", "share_of_checks"), faults)
    return {
        "signals": [
            (one, one.spectrum and exports.figure(f"recording-{number}-spectrum", plots.spectrum_plot(*one.spectrum)))
            for number, one in enumerate(signals, 1)
        ],
        "interpolated": Counter(name for trial in trials for name in trial.interpolated).most_common(),
        "presented": read_events(beside) if beside.is_dir() else [],
        "latency_ms": np.percentile(latencies_ms, [50, 99, 100]).tolist() if len(latencies_ms) else None,
        "latency": exports.figure("latency", plots.latency_plot(latencies_ms)) if len(latencies_ms) else None,
    }

"""What was done to get a session's figures, as rows of a heading and a text, from what its files record."""

from collections.abc import Iterator

from realtime.calibration.settings import Method
from realtime.epochs.spec import EpochSpec, Recipe
from realtime.errors import listing
from realtime.learning.blank import PRESET, is_blank
from realtime.models.model import Model
from realtime.reporting.analysis import Analysis
from realtime.scoring.intervals import wilson
from realtime.scoring.summaries import Conditions
from realtime.scoring.wording import chance_in_words, percent
from realtime.store.session import SavedSession

_MOST_NAMES = 300

Row = tuple[str, str]


def method_rows(analysis: Analysis) -> Iterator[Row]:
    session, settings = analysis.session, analysis.session.settings
    streams = dict.fromkeys(
        f"“{signal.stream}”, {signal.electrodes} electrodes at {signal.sfreq:g} Hz" for signal in analysis.signals
    )
    yield "EEG", "; ".join([analysis.eeg.capitalize(), *streams])
    if settings.spec is not None:
        yield from _epoch_rows(settings.spec)
    if settings.model_id is not None:
        yield from _decoding_rows(session)
        if (model := session.model()) is None:
            yield "Model", f"{settings.model_id}. Its file has moved or changed, so its training cannot be given."
        else:
            yield from _model_rows(model)
    libraries = (f"{library} {version}" for library, version in settings.libraries.items())
    yield "Software", ", ".join([settings.software, *libraries])


def _epoch_rows(spec: EpochSpec) -> Iterator[Row]:
    channels = spec.picks or spec.channels
    yield "Electrodes", f"{len(channels)}: {listing(channels, _MOST_NAMES)}"
    yield "Reference", spec.reference or "As recorded"
    if spec.recipe is Recipe.CAUSAL:
        yield "Band", "{:g} to {:g} Hz, by a causal Butterworth filter".format(*spec.band_hz)
    else:
        yield "Band", "As recorded. Baseline, resampling and whitening are those of the published THINGS files"
    yield "Window", "{:g} to {:g} s after the onset and the delay, at {:g} Hz".format(*spec.window_s, spec.sfreq)


def _decoding_rows(session: SavedSession) -> Iterator[Row]:
    options, summary = session.settings.options, session.summary
    method = Method(summary.method) if summary and summary.method else options.method
    parts = [f"Method {method}", f"a window of {options.calibration_trials} unlabeled trials"]
    parts += ["frozen"] * options.freeze + [f"without {stage}" for stage in sorted(options.without)]
    yield "Calibration", ", ".join(parts)
    if options.learn:
        yield "Learning", "A linear model learnt from each trial's label, once that trial had been scored"
    if person := summary and summary.person:
        yield "Alignment", f"{person.alignment.capitalize()}: {person.delay_in_words()}"
    if limit_uv := options.reject or (person and person.reject_uv):
        yield "Artifacts", f"Trials above about {limit_uv:.0f} µV were refused"
    else:
        yield "Artifacts", "Trials above the default amplitude limit were refused"


def _model_rows(model: Model) -> Iterator[Row]:
    manifest, provenance, image = model.manifest, model.manifest.provenance, model.manifest.image
    yield "Backbone", image.backbone + f", blocks {listing(map(str, image.layers))}" * bool(image.layers)
    if is_blank(model):
        yield "Model", "None at the start"
        return
    tuned = f", started from {provenance.started_from}" * bool(provenance.started_from)
    recipe = f"preset {provenance.preset}, encoder {manifest.encoder}, seed {provenance.seed}{tuned}"
    yield "Model", f"{manifest.model_id}: {recipe}, by {provenance.software}"
    eeg, runs = "simulated" if provenance.simulated else "real", listing(provenance.recordings, _MOST_NAMES)
    yield "Training runs", f"{provenance.training_trials} trials of {eeg} EEG" + f", from {runs}" * bool(runs)
    if (tested := provenance.validation).trials:
        seen = "all" if tested.pictures_seen else "none"
        conditions = Conditions(eeg=eeg, candidates=tested.candidates, pictures_seen=seen).in_words()
        top1 = f"Top-1 {percent(tested.top1, wilson(tested.top1, tested.trials))} of {tested.trials} single trials"
        chose = " It chose the settings, so it is a little optimistic." * (provenance.preset != PRESET)
        yield "Validation", f"{top1} ({conditions}). {chance_in_words(tested.candidates)} Split: {tested.split}.{chose}"

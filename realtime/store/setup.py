"""What a session is started with: its model, gallery, stimulus table and options, loaded and checked."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from realtime.blas import one_thread
from realtime.calibration.calibrator import Calibrator
from realtime.calibration.likelihood import LikelihoodCalibrator
from realtime.calibration.settings import LEAST_SHARPNESS, Method
from realtime.decoding.inputs import Candidates
from realtime.decoding.options import Align, DecodingOptions
from realtime.decoding.outputs import SavedFit
from realtime.decoding.pipeline import Pipeline
from realtime.eeg.rig import Rig
from realtime.eeg.stream import StreamDescription
from realtime.errors import UserError, listing
from realtime.files import sha256
from realtime.learning.blank import UNSETTLED, blank_model, feature_gallery, is_blank, spec_for
from realtime.learning.labels import truth_in
from realtime.learning.learner import SessionLearner
from realtime.messages import logger
from realtime.models.archive import damage_reported
from realtime.models.early import added
from realtime.models.encoder import Encoder
from realtime.models.gallery import Gallery
from realtime.models.model import SHIPPED, Model, load_model, model_path
from realtime.scoring.person import CANNOT_ALIGN
from realtime.scoring.summaries import LEARNT, RELEARNT
from realtime.scoring.wording import MODEL_AT_CHANCE
from realtime.stimuli.table import StimulusTable, read_stimulus_table
from realtime.store.layout import LEARNT_MODEL

log = logger(__name__)


@dataclass(frozen=True)
class Setup:
    """`truth` maps a marker to its candidate in the gallery. Only scoring and the window read it.

    `sources` has the paths of the model, the gallery and the table, as far as they came from files, and `hashes`
    has their SHA-256. With a `start`, the fit of the session `started_from`, no calibration window is needed.
    It `repeats_eeg` if its recordings repeat each other, or the EEG that the model was trained on.
    """

    model: Model
    candidates: Candidates
    encoder: Encoder
    options: DecodingOptions
    table: StimulusTable | None
    truth: dict[str, str]
    sources: dict[str, str]
    hashes: dict[str, str]
    participant: str | None = None
    start: SavedFit | None = None
    started_from: str | None = None
    repeats_eeg: bool = False

    @classmethod
    def load(
        cls,
        source: str | Path | Model | None,
        gallery_path: Path | None = None,
        table_path: Path | None = None,
        options: DecodingOptions | None = None,
        device: str = "auto",
    ) -> Self:
        """With no `source`, a session that learns starts from a blank model, which `needs_stream`."""
        options = options or DecodingOptions()
        if options.learn and table_path is None:
            raise UserError("--learn needs to know which picture each marker stands for. Add --stimuli TABLE.")
        source = _demo_for(gallery_path) if source == "demo" and gallery_path is not None else source
        model = source if isinstance(source, Model | None) else load_model(source)
        table = None if table_path is None else read_stimulus_table(table_path)
        if model is None:
            assert table is not None and options.learn
            source = model = blank_model(feature_gallery(gallery_path, table), UNSETTLED)
        candidates = _candidates(model, gallery_path, options)
        truth = _truth(table, candidates.gallery)
        _require_learnable(model, options, truth)
        encoder = Encoder(model.encoder, model.manifest.spec.input_shape, device, ahead=model.reference is not None)
        _require_fit(candidates.gallery, encoder)
        log.info("The encoder runs on %s.", encoder.device.upper())
        if model.reference is None and options.align is Align.AUTO:
            log.warning(CANNOT_ALIGN)
        given = {"model": None if isinstance(source, Model) else source, "gallery": gallery_path, "stimuli": table_path}
        sources = {name: str(p if p in SHIPPED else Path(p).resolve()) for name, p in given.items() if p is not None}
        hashes = {name: sha256(model_path(path)) for name, path in sources.items()}
        setup = cls(model, candidates, encoder, options, table, truth, sources, hashes)
        if setup.at_chance:
            log.warning(MODEL_AT_CHANCE)
        return setup

    @property
    def gallery(self) -> Gallery:
        return self.candidates.gallery

    @property
    def calibrator(self) -> Calibrator:
        return self.candidates.calibrator

    @property
    def keys(self) -> frozenset[str] | None:
        """The table's markers, without what they stand for."""
        return None if self.table is None else frozenset(self.table.stimuli)

    @property
    def learning(self) -> str | None:
        """What a session that learns gives as its `pictures_seen`."""
        if not self.options.learn:
            return None
        return RELEARNT if self.repeats_eeg else LEARNT

    @property
    def at_chance(self) -> bool:
        """The answers come from a model that did not beat chance in validation."""
        return _at_chance(self.model, self.options)

    @property
    def needs_stream(self) -> bool:
        return self.model.manifest.spec == UNSETTLED

    def for_stream(self, stream: StreamDescription, rig: Rig) -> Self:
        """A blank model takes the electrodes of the first stream."""
        if not self.needs_stream:
            return self
        model = blank_model(self.model.gallery, spec := spec_for(stream, rig), simulated=stream.simulated)
        return replace(self, model=model, encoder=Encoder(model.encoder, spec.input_shape, self.encoder.device))

    def pipeline(self, executor: Executor | None = None) -> Pipeline:
        model, learner = self.model, None
        if self.at_chance and model.early is not None:
            model = replace(model, early=added([model.early], [LEAST_SHARPNESS]))
        if self.options.learn and self.table is not None:
            learner = partial(SessionLearner, self.model, self.candidates, self.table, self.options)
        pipeline = Pipeline(model, self.encoder, self.candidates, self.options, self.keys, executor, learner)
        pipeline.start_from(self.start)
        return pipeline

    def candidates_at(self, path: Path | None) -> Candidates:
        """Another gallery for this model, or with no path its own. A large one takes seconds to prepare."""
        candidates = _candidates(self.model, path, self.options)
        _require_fit(candidates.gallery, self.encoder)
        return candidates

    def using(self, candidates: Candidates) -> Self:
        """The same setup with another gallery. `sources` and `hashes` still say how the session was started."""
        return replace(self, candidates=candidates, truth=_truth(self.table, candidates.gallery))


def _at_chance(model: Model, options: DecodingOptions) -> bool:
    """A session that learns finds out for itself what the model is worth."""
    return model.manifest.provenance.at_chance and not options.learn


def _demo_for(gallery: Path) -> str:
    """A gallery that was made for the first demo model keeps working with `--model demo`."""
    with damage_reported(gallery, "gallery"):
        made_for = Gallery.from_bytes(gallery.read_bytes(), gallery).model_id
    if made_for == load_model("demo").manifest.model_id or made_for != load_model("demo-1").manifest.model_id:
        return "demo"
    log.warning("%s was made for the earlier demo model, so that model, demo-1, is used.", gallery)
    return "demo-1"


@one_thread()
def _candidates(model: Model, path: Path | None, options: DecodingOptions) -> Candidates:
    gallery = model.gallery_at(path)
    # With a model of format version 1, `cosine` and `paper` give the very records that they gave then.
    borrow = model.reference is not None
    settings = model.manifest.calibration
    settings = settings.without_confidence() if _at_chance(model, options) else settings
    if model.response_map is not None and options.method is Method.DEFAULT and not options.without:
        calibrator: Calibrator = LikelihoodCalibrator(gallery.embeddings, model.response_map, settings)
    else:
        calibrator = Calibrator(gallery.embeddings, options.method, settings, options.without, borrow=borrow)
    return Candidates(gallery, calibrator, *((None, None) if path is None else (str(path.resolve()), sha256(path))))


def _require_learnable(model: Model, options: DecodingOptions, truth: dict[str, str]) -> None:
    if is_blank(model) and not options.learn:
        raise UserError(f"This model has learnt nothing yet. Add --learn, or use the session's {LEARNT_MODEL}.")
    if not options.learn:
        return
    if len(set(truth.values())) < 2:
        raise UserError("--learn needs two or more of the table's pictures among the candidates. Check --gallery.")
    if options.freeze:
        raise UserError("--freeze forbids the refits that --learn makes. Leave out one of the two.")
    if is_blank(model) and options.method is not Method.DEFAULT:
        raise UserError("--method would do nothing: it calibrates a model's scores, and there is no --model.")


def _require_fit(gallery: Gallery, encoder: Encoder) -> None:
    if encoder.dimensions != gallery.embeddings.shape[1]:
        raise UserError("The gallery is damaged: its embeddings do not fit the model.")


def _truth(table: StimulusTable | None, gallery: Gallery) -> dict[str, str]:
    if table is None:
        return {}
    truth = truth_in(table, gallery)
    if outside := sorted({stimulus.id for marker, stimulus in table.stimuli.items() if marker not in truth}):
        log.warning(
            "%d of the table's candidates are not in the gallery, and count towards no accuracy: %s. "
            "`bicap gallery` makes one from the table.",
            *(len(outside), listing(outside, most=4)),
        )
    return truth

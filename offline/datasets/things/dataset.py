"""A THINGS data set, found from its root folder and checked before any long work."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from offline.datasets.store import EpochStore
from offline.datasets.things import eeg2, meg
from offline.datasets.things.eeg2_raw import raw_parts
from offline.datasets.things.folders import Root, concept
from offline.datasets.things.part import TEST, TRAINING, Part
from offline.datasets.trials import Trials
from realtime.eeg import things
from realtime.eeg.channels import electrode_key
from realtime.epochs.published import published_spec
from realtime.epochs.spec import EpochSpec
from realtime.errors import UserError, listing
from realtime.stimuli.pictures import Candidate

log = logging.getLogger(__name__)

EEG2, MEG = "things-eeg2", "things-meg"
PUBLISHED_SUBJECTS = {EEG2: 10, MEG: 4}
_PUBLISHED_PICTURES = {EEG2: (16_540, 200), MEG: (19_848, 200)}
_LAYOUTS = {
    EEG2: "sub-01/train.pt, sub-01/preprocessed_eeg_training.npy or sub-01/ses-01/raw_eeg_training.npy",
    MEG: "sub-01/train.pt or preprocessed_P1-epo.fif",
}

_Parts = dict[str, Part]
# For each layout that is present, best first, what opens each of its subjects.
_Layouts = dict[tuple[int, Path], dict[int, Callable[[], _Parts]]]


@dataclass(frozen=True)
class Things:
    name: str
    parts: dict[int, _Parts]

    @property
    def subjects(self) -> tuple[int, ...]:
        return tuple(self.parts)

    @property
    def origin(self) -> str:
        """Nothing in the files says where they come from; their size is the only check there is."""
        sizes = {(len(parts[TRAINING].pictures), len(parts[TEST].pictures)) for parts in self.parts.values()}
        return "real" if sizes == {_PUBLISHED_PICTURES[self.name]} else "unverified"

    def spec(self, *, across_subjects: bool, channels: Sequence[str] | None = None) -> EpochSpec:
        """As in BI-Cap, the encoder takes the 17 posterior electrodes within a subject, and all across subjects."""
        spec = next(iter(self.parts.values()))[TRAINING].spec
        if self.name == MEG and channels:
            raise UserError("THINGS-MEG's files name no sensors, so --channels cannot pick any.")
        if self.name == MEG or (across_subjects and not channels):
            return spec
        names = {electrode_key(name): name for name in spec.channels}
        if missing := [name for name in channels or things.POSTERIOR if electrode_key(name) not in names]:
            raise UserError(f"The files have no channels {listing(missing)}. Choose others with --channels.")
        picks = tuple(dict.fromkeys(names[electrode_key(name)] for name in channels or things.POSTERIOR))
        return spec.model_copy(update={"picks": picks})

    def candidates(self, split: str, subjects: Sequence[int] | None = None) -> list[Candidate]:
        paths = dict.fromkeys(
            path for subject in subjects or self.parts for path in self.parts[subject][split].pictures
        )
        if len({path.stem for path in paths}) < len(paths):
            return [Candidate(f"{path.parent.name}/{path.stem}", (path,)) for path in paths]
        return [Candidate(path.stem, (path,)) for path in paths]

    def trials(self, split: str, spec: EpochSpec, subjects: Sequence[int] | None = None) -> Trials:
        """The first call converts the subjects' files; later ones map the cache."""
        subjects, candidates = subjects or self.subjects, self.candidates(split)
        places = {candidate.pictures[0]: place for place, candidate in enumerate(candidates)}
        files, shown = [], []
        for part in (self.parts[subject][split] for subject in subjects):
            file, pictures = part.converted(spec)
            files.append(file)
            shown.append(np.array([places[path] for path in part.pictures])[pictures])
        return Trials(
            spec=spec,
            epochs=EpochStore.mapped(files, spec.input_shape),
            stimulus=np.concatenate(shown),
            run=np.repeat(np.arange(len(subjects)), [len(stimuli) for stimuli in shown]),
            onset_s=np.zeros(sum(map(len, shown))),
            stimuli=candidates,
            sources=tuple(f"{self.name} sub-{subject:02d}" for subject in subjects),
            origin=self.origin,
            concepts=np.array([concept(candidate.pictures[0]) for candidate in candidates]),
        )


def open_things(
    name: str, folder: Path, subjects: Sequence[int] | None, images: Path | None = None, like: EpochSpec | None = None
) -> Things:
    """With no `subjects`, all that are there. With `like`, in a layout that serves a model of that spec."""
    root = Root(folder, images)
    layouts = _eeg2_layouts(root, like) if name == EEG2 else _meg_layouts(root)
    if not layouts:
        raise UserError(f"{folder} holds no {name} data: no {_LAYOUTS[name]}. Name the data set's root.")
    present = sorted({subject for openers in layouts.values() for subject in openers})
    wanted = list(dict.fromkeys(subjects or present))
    fitting = [(key[1], openers) for key, openers in sorted(layouts.items()) if set(wanted) <= set(openers)]
    if not fitting:
        absent = [subject for subject in wanted if subject not in present]
        problem = f"has no subject {listing(map(str, absent))}" if absent else "has its subjects in different layouts"
        raise UserError(
            f"{folder} {problem}. It has {listing(map(str, present), 20)}. Download more, or use --subjects."
        )
    opened = ((place, {subject: openers[subject]() for subject in wanted}) for place, openers in fitting)
    # Of two preprocessed layouts, 250 Hz comes before 100 Hz. Raw files can be made to serve any model.
    for place, parts in opened:
        if like is None or _serves(parts[wanted[0]][TRAINING].spec, like):
            log.info("Reading %s from %s.", name, place)
            return _checked(Things(name, parts))
    raise UserError(
        f"The files in {folder} were not preprocessed as this model's were. Name the ones it was trained on."
    )


def _serves(files: EpochSpec, model: EpochSpec) -> bool:
    return (files.recipe, files.sfreq, files.n_samples, set(files.channels)) == (
        *(model.recipe, model.sfreq, model.n_samples, set(model.channels)),
    )


def _eeg2_layouts(root: Root, like: EpochSpec | None) -> _Layouts:
    def preprocessed(name: str, folder: Path, files: dict[str, str]) -> _Parts:
        return {
            split: eeg2.preprocessed_part(root, f"{name} {split}", folder / file, split)
            for split, file in files.items()
        }

    hundred = like is not None and like.whitened and like.sfreq == 100
    raw_spec = published_spec(things.POSTERIOR, 100) if hundred else published_spec(things.CHANNELS, 250)
    layouts: _Layouts = {}
    for subject, place, folder in root.subject_folders():
        name, npy_rank = f"sub-{subject:02d}", 1 if "250" in place.name else 2
        for rank, files in ((0, eeg2.WHITENED), (npy_rank, eeg2.PREPROCESSED)):
            if any((folder / file).exists() for file in files.values()):
                layouts.setdefault((rank, place), {})[subject] = partial(preprocessed, name, folder, files)
        if any(folder.glob("ses-*/raw_eeg_*.npy")):
            layouts.setdefault((3, place), {})[subject] = partial(raw_parts, root, name, folder, raw_spec)
    return layouts


def _meg_layouts(root: Root) -> _Layouts:
    def converted(name: str, folder: Path) -> _Parts:
        return {
            split: meg.converted_part(root, f"{name} {split}", folder / file) for split, file in eeg2.WHITENED.items()
        }

    layouts: _Layouts = {}
    for subject, place, folder in root.subject_folders():
        if any((folder / file).exists() for file in eeg2.WHITENED.values()):
            layouts.setdefault((0, place), {})[subject] = partial(converted, f"sub-{subject:02d}", folder)
    for path in root.entries:
        if match := re.fullmatch(r"preprocessed_P(\d+)-epo\.fif", path.name):
            opener = partial(meg.fif_parts, root, f"sub-{int(match[1]):02d}", path)
            layouts.setdefault((1, path.parent), {})[int(match[1])] = opener
    return layouts


def _checked(data: Things) -> Things:
    first, *others = (part for parts in data.parts.values() for part in parts.values())
    if unlike := [part for part in others if not _serves(part.spec, first.spec)]:
        raise UserError(f"{unlike[0].files[0]} has other channels or samples than {first.files[0]}. Use one layout.")
    training, test = ({concept(c.pictures[0]) for c in data.candidates(split)} for split in (TRAINING, TEST))
    if shared := sorted(training & test):
        raise UserError(f"The concepts {listing(shared)} are in both splits. Use the published image set.")
    if data.origin != "real":
        log.warning("These files are not the size of the published %s, so their origin is unverified.", data.name)
    return data

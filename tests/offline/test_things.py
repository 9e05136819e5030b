"""Every published layout, on miniatures."""

import shutil

import numpy as np
import pytest

from offline.datasets.split import split_trials
from offline.datasets.things.dataset import open_things
from offline.experiments.nesting import nested_split
from realtime.eeg.things import CHANNELS, POSTERIOR
from realtime.epochs.published import published_spec
from realtime.errors import UserError


def sorted_epochs(name, folder, split, like=None, **options):
    data = open_things(name, folder, [2], like=like, **options)
    trials = data.trials(split, data.spec(across_subjects=False))
    order = np.argsort(trials.stimulus, kind="stable")
    return trials.epochs.take(order).astype(np.float32), [trials.stimuli[s].id for s in trials.stimulus[order]]


@pytest.mark.parametrize("split", ["training", "test"])
@pytest.mark.parametrize(
    ("layout", "reference", "like"),
    [
        ("Preprocessed_data_250Hz", "Preprocessed_data_250Hz_whiten", None),
        ("raw_data", "Preprocessed_data_250Hz_whiten", None),
        ("raw_data", "preprocessed_data", published_spec(POSTERIOR, 100)),
    ],
)
def test_layouts_of_one_recipe_agree(eeg2, layout, reference, like, split):
    (epochs, ids), (expected, expected_ids) = (
        sorted_epochs("things-eeg2", eeg2 / folder, split, like) for folder in (layout, reference)
    )
    assert ids == expected_ids
    assert epochs.shape[1:] == (17, 100 if like else 250)
    np.testing.assert_allclose(epochs, expected, atol=0.01)


@pytest.mark.parametrize("split", ["training", "test"])
def test_the_meg_layouts_agree(meg, split):
    (epochs, ids), (expected, expected_ids) = (
        sorted_epochs("things-meg", meg / folder, split, images=meg) for folder in ("derivatives", "Preprocessed_data")
    )
    assert ids == expected_ids
    assert epochs.shape == (16 if split == "training" else 72, 271, 201)
    np.testing.assert_array_equal(epochs, expected)


def test_the_root_gives_the_layout_that_a_model_needs(eeg2):
    data = open_things("things-eeg2", eeg2, None)
    assert (data.subjects, data.origin) == ((1, 2, 3), "unverified")
    assert data.spec(across_subjects=True).input_shape == (63, 250)
    hundred = open_things("things-eeg2", eeg2, None, like=published_spec(POSTERIOR, 100))
    assert hundred.parts[1]["test"].files[0].parts[-3] == "preprocessed_data"
    with pytest.raises(UserError, match="not preprocessed as this model's"):
        open_things("things-eeg2", eeg2 / "preprocessed_data", None, like=published_spec(CHANNELS, 250))


def test_validation_shares_no_concept_and_when_nested_no_subject(eeg2):
    data = open_things("things-eeg2", eeg2, None)
    trials = data.trials("training", data.spec(across_subjects=True))
    plain, nested = split_trials(trials, 0), nested_split(trials, 0)
    for split in (plain, nested):
        training, validation = (
            set(trials.concepts[trials.stimulus[rows]]) for rows in (split.training, split.validation)
        )
        assert validation
        assert not training & validation
    assert len(set(trials.run[nested.training])) == 2
    assert not set(trials.run[nested.training]) & set(trials.run[nested.validation])


@pytest.fixture
def copy(eeg2, tmp_path):
    for folder in ("image_set", "Preprocessed_data_250Hz_whiten"):
        shutil.copytree(eeg2 / folder, tmp_path / "root" / folder)
    return tmp_path / "root"


def halve(root):
    path = root / "Preprocessed_data_250Hz_whiten" / "sub-03" / "train.pt"
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def share_a_concept(root):
    (root / "image_set/test_images/00001_testthing1").rename(root / "image_set/test_images/00001_trainingthing3")


def reorder(root):
    (root / "image_set/image_metadata.npy").unlink()
    (root / "image_set/test_images/00001_testthing1").rename(root / "image_set/test_images/00009_testthing1")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (halve, "sub-03/train.pt is incomplete or damaged.*Download it again"),
        (lambda root: (root / "Preprocessed_data_250Hz_whiten/sub-02/test.pt").unlink(), "test.pt does not exist"),
        (lambda root: shutil.rmtree(root / "Preprocessed_data_250Hz_whiten/sub-03"), "no subject 3. It has 1, 2"),
        (lambda root: shutil.rmtree(root / "Preprocessed_data_250Hz_whiten"), "holds no things-eeg2 data"),
        (lambda root: shutil.rmtree(root / "image_set"), "no folder training_images.*--images"),
        (lambda root: next(root.glob("image_set/training_images/*/*")).unlink(), "lists 16 pictures, but .* holds 15"),
        (reorder, "Picture 1 is testthing1_01s.jpg in .*test.pt"),
        (share_a_concept, "trainingthing3 are in both splits"),
    ],
)
def test_a_faulty_download_is_named_at_once(copy, damage, message):
    damage(copy)
    with pytest.raises(UserError, match=message):
        open_things("things-eeg2", copy, [1, 2, 3])


def test_archives_unpacked_into_namesakes_are_found(copy):
    subject = copy / "Preprocessed_data_250Hz_whiten" / "sub-02"
    shutil.move(subject, copy / "moved")
    subject.mkdir()
    shutil.move(copy / "moved", subject / "sub-02")
    (copy / "__MACOSX" / "training_images").mkdir(parents=True)
    assert open_things("things-eeg2", copy, None).subjects == (1, 2, 3)


def test_a_half_downloaded_meg_file_is_named(meg, tmp_path):
    whole = (meg / "derivatives/preprocessed/preprocessed_P1-epo.fif").read_bytes()
    (tmp_path / "preprocessed_P1-epo.fif").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(UserError, match="incomplete or damaged"):
        open_things("things-meg", tmp_path, None, meg)

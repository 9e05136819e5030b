"""Each cause of a session at chance is planted, and must be named."""

import re
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import bicap
from benchmarks import diagnosis as muse
from realtime.models.model import load_model
from realtime.recordings.mne_files import write_simulated_fif
from realtime.reporting.causes.finding import Cause
from realtime.reporting.causes.markers import swapped_classes
from realtime.reporting.diagnosis import diagnose
from realtime.reporting.response import Likeness
from realtime.store.session import SavedSession
from tests.support.signals import first_trials, simulated_viewing

RNG = np.random.default_rng


@pytest.fixture
def diagnosed(demo_table, tmp_path):
    def run(recording, model="demo", stimuli=demo_table, out="session", **options):
        write_simulated_fif(path := tmp_path / "run.fif", recording.stream, recording.samples, list(recording.markers))
        bicap.decode(path, model, stimuli=stimuli, out=tmp_path / out, **options)
        return diagnose(SavedSession.read(tmp_path / out))

    return run


def marked(recording, times_s):
    markers = (replace(marker, time_s=float(s)) for marker, s in zip(recording.markers, times_s, strict=True))
    return replace(recording, markers=tuple(markers))


def test_a_delay_of_one_whole_picture_is_named_and_its_remedy_works(viewing, diagnosed):
    early = marked(viewing, [marker.time_s - 0.2 for marker in viewing.markers])
    finding = diagnosed(early, align="off")
    assert finding.cause is Cause.DELAY
    offset_ms = int(re.search(r"--display-offset (\d+)", finding.remedy)[1])
    assert offset_ms == pytest.approx(200, abs=15)
    assert diagnosed(early, out="mended", align="off", display_offset=offset_ms) is None


@pytest.mark.parametrize(("size_uv", "words"), [(0, "were refused"), (30, "Only noise")])
def test_dead_or_noisy_electrodes_are_named(viewing, diagnosed, size_uv, words):
    samples = viewing.samples.copy()
    samples[:, -17:] = RNG(0).normal(0, size_uv, (len(samples), 17))
    finding = diagnosed(replace(viewing, samples=samples), align="off")
    assert finding.cause is Cause.ELECTRODES
    assert words in finding.evidence and "P7" in finding.evidence


def test_a_limit_that_refuses_sound_eeg_is_named(viewing, diagnosed):
    assert "--reject 2 may be too low" in diagnosed(first_trials(viewing, 12), reject=2).remedy


def test_markers_at_random_times_are_named_as_long_as_the_recording_is_there(viewing, diagnosed, tmp_path):
    finding = diagnosed(marked(viewing, np.sort(RNG(0).uniform(2, viewing.duration_s - 2, 120))), align="off")
    assert finding.cause is Cause.MARKERS and "no clear response" in finding.evidence
    (tmp_path / "run.fif").unlink()
    assert diagnose(SavedSession.read(tmp_path / "session")).cause is Cause.UNKNOWN


def test_a_table_that_is_one_row_off_is_named(six_pictures, diagnosed, tmp_path):
    header, *rows = (shutil.copytree(six_pictures.parent, tmp_path / "p") / "six.csv").read_text().splitlines()
    moved = [f"{number % 6 + 1},{row.partition(',')[2]}" for number, row in enumerate(rows, 1)]
    (tmp_path / "p" / "six.csv").write_text("\n".join([header, *moved]))
    finding = diagnosed(simulated_viewing(six_pictures, trials=80), stimuli=tmp_path / "p" / "six.csv", align="off")
    assert finding.cause is Cause.MARKERS and "steady but wrong" in finding.evidence


def test_a_model_that_misses_what_the_eeg_holds_is_named(viewing, diagnosed, tmp_path):
    """Its pictures' embeddings are turned at random, so they still fit the EEG but no longer the encoder."""
    model, turn = load_model("demo"), np.linalg.qr(RNG(1).normal(size=(64, 64)))[0].astype(np.float32)
    gallery = replace(model.gallery, embeddings=model.gallery.embeddings @ turn)
    (tmp_path / "other.bicap").write_bytes(replace(model, gallery=gallery).to_bytes())
    finding = diagnosed(viewing, tmp_path / "other.bicap", align="off")
    assert finding.cause is Cause.MODEL and "does tell the pictures apart" in finding.evidence


def test_a_few_trials_name_no_cause(viewing, diagnosed):
    few = first_trials(viewing, 12)
    unknown = replace(few, markers=tuple(replace(marker, text=str(n)) for n, marker in enumerate(few.markers, 1)))
    assert diagnosed(unknown).cause is Cause.TOO_FEW


@pytest.mark.parametrize(("correlation", "words"), [(0.7, "No delay explains it"), (0.3, "does not rule that out")])
def test_only_a_response_like_the_models_tells_a_swapped_table_from_a_delay(correlation, words):
    figures = SimpleNamespace(candidates=2, auc=0.25, auc_interval=(0.19, 0.32))
    likeness = Likeness(np.array([0, 0.1]), np.array([correlation, 0]), None, None)
    analysis = SimpleNamespace(accuracy=figures, by_shift=(), likeness=likeness, delay_s=0.0)
    assert words in swapped_classes(analysis).evidence


@pytest.fixture(scope="module")
def n170(public_data, tmp_path_factory):
    folder, out = public_data / "muse-n170", tmp_path_factory.mktemp("learnt") / "session"
    bicap.decode(sorted(folder.glob("sub-1_run-[1-4].csv")), stimuli=folder / "stimuli.csv", learn=True, out=out)
    return folder, out / "model.bicap"


@pytest.mark.parametrize(
    ("run", "fault", "cause"),
    [
        ("sub-3_run-1", muse.sound, "delay"),  # its own, of half a cycle, which looks like a swapped table
        ("sub-1_run-6", muse.swapped, "markers"),
        ("sub-1_run-6", muse.shuffled, "markers"),
        ("sub-1_run-6", muse.noisy(30, "TP9", "TP10"), "electrodes"),
    ],
)
def test_faults_in_real_eeg_are_named(n170, run, fault, cause):
    folder, model = n170
    assert muse.named_cause([folder / f"{run}.csv"], fault, model, folder / "stimuli.csv", align="off") == cause


def test_a_model_that_was_learnt_from_shuffled_labels_is_named(n170, tmp_path):
    table, runs = n170[0] / "stimuli.csv", sorted(n170[0].glob("sub-1_run-*.csv"))
    bicap.decode(muse.planted(runs[:1], muse.shuffled, tmp_path), stimuli=table, learn=True, out=tmp_path / "learnt")
    assert muse.named_cause(runs[5:], muse.part(0, 40), tmp_path / "learnt" / "model.bicap", table) == "model"

"""`train`, `export` and `gallery`, with real backbones."""

import json
import runpy
import shutil
import sys
from pathlib import Path

import mne
import numpy as np
import open_clip
import pytest
import torch

import bicap as api
from bicap.api.training import preset_from
from bicap.main import main
from offline.export import require_parity, to_onnx
from offline.linear import search
from offline.networks.bicap import BrainEncoder
from offline.training.checkpoint import load_checkpoint
from realtime.errors import UserError
from realtime.models.gallery import load_gallery
from realtime.models.model import load_model
from tests.support.lab import PATIENCE_S, child
from tests.support.signals import read_lines

RESNET = "timm:resnet18.a1_in1k"
CHANNELS = ("O1", "oz", "O2", "POz", "P7", "P8")


@pytest.fixture(scope="module")
def folder(demo_table, tmp_path_factory):
    """Six pictures, two simulated runs of one person, and a model trained on the first."""
    folder = tmp_path_factory.mktemp("training")
    shutil.copytree(demo_table.parent, folder / "all")
    table = folder / "all" / "six.csv"
    table.write_text("\n".join(demo_table.read_text().splitlines()[:7]))
    for seed, name in enumerate(("train.fif", "test.fif")):
        simulate = [
            "simulate",
            "--stimuli",
            table,
            "--out",
            folder / name,
            "--seed",
            seed,
            "--repetitions",
            40 // (1 + seed),
        ]
        assert main(list(map(str, simulate))) == 0
    train = ["train", folder / "train.fif", "--stimuli", table, "--out", folder / "six.bicap", "--backbone", RESNET]
    assert main([*map(str, train), "--channels", *CHANNELS]) == 0
    return folder


def test_the_model_decodes_another_run(folder, bicap):
    report = json.loads(bicap("evaluate", folder / "test.fif", "--model", folder / "six.bicap", "--json").out)
    assert (report["candidates"], report["pictures_seen"]) == (6, "all")
    assert report["top1"] > 0.6 and not report["notes"]
    model = load_model(folder / "six.bicap")
    provenance = model.manifest.provenance
    assert (provenance.preset, provenance.training_trials, model.manifest.image.layers) == ("lab", 240, (0, 1, 2, 3))
    assert model.reference is not None
    assert model.manifest.spec.window_s[1] < 1
    assert not (folder / "six.resume.pt").exists()


@pytest.fixture(scope="module")
def raw(folder):
    return mne.io.read_raw(folder / "test.fif", verbose="error").pick(["O1", "Oz", "O2", "POz", "P7", "P8"])


def test_a_part_of_the_training_run_is_known_without_its_name(folder):
    part = mne.io.read_raw(folder / "train.fif", verbose="error").crop(10, 18)
    (note,) = api.decode(part, folder / "six.bicap", stimuli=folder / "all" / "six.csv").summary.notes
    assert "is no test" in note
    kept = load_checkpoint(folder / "six.checkpoint.pt").sketches
    np.testing.assert_array_equal(kept, load_model(folder / "six.bicap").sketches, strict=True)


def test_fine_tuning_on_the_models_own_run_is_warned_of(folder, caplog):
    part = mne.io.read_raw(folder / "train.fif", verbose="error").crop(0, 20)
    tuned = api.train(part, stimuli=folder / "all" / "six.csv", init=folder / "six.bicap")
    assert "so validation flatters it" in caplog.text
    rest = mne.io.read_raw(folder / "train.fif", verbose="error").crop(30, 36)
    assert api.decode(rest, tuned, stimuli=folder / "all" / "six.csv").summary.notes


def test_the_model_answers_early_nearly_as_well(folder, raw):
    accuracy = api.decode(raw, folder / "six.bicap", stimuli=folder / "all" / "six.csv").summary.accuracy
    assert accuracy.early.after_ms == 400
    assert accuracy.early.top1 > 0.85 * accuracy.top1
    assert accuracy.early.calibration_error < 0.2


def test_early_sets_the_time_of_the_first_answer(folder, raw):
    def trained(**flags):
        return api.train(raw, stimuli=folder / "all" / "six.csv", backbone=RESNET, band=(1, 12), **flags)

    late, none = trained(early=700), trained(early=0, window=(0, 0.5))
    assert {answer.after_ms for answer in api.decode(raw, late).early} == {700}
    assert api.decode(raw, none).early == []
    with pytest.raises(UserError, match="is in milliseconds"):
        trained(early=0.4)


def test_a_bids_data_set_trains_and_evaluates_with_no_table(folder, raw, bicap, tmp_path):
    root = tmp_path / "bids"
    shutil.copytree(folder / "all", root / "stimuli")
    (root / "dataset_description.json").write_text('{"Name": "pictures", "BIDSVersion": "1.9.0"}')
    for subject, source in (("01", folder / "train.fif"), ("02", folder / "test.fif")):
        run, stem = mne.io.read_raw(source, verbose="error").pick(raw.ch_names), f"sub-{subject}_task-look"
        (eeg := root / f"sub-{subject}" / "eeg").mkdir(parents=True)
        rows = "".join(f"{note['onset']}\t0.1\t{note['description']}.webp\n" for note in run.annotations)
        (eeg / f"{stem}_events.tsv").write_text(f"onset\tduration\tstim_file\n{rows}")
        run.set_annotations(None).export(eeg / f"{stem}_eeg.edf", verbose="error")
    assert bicap("train", root / "sub-01", "--backbone", RESNET, "--out", tmp_path / "m").status == 0
    report = json.loads(bicap("evaluate", root, "--participant", "02", "--model", tmp_path / "m", "--json").out)
    assert (report["candidates"], report["answers"]) == (6, 120)
    assert report["top1"] > 0.6


@pytest.mark.filterwarnings("ignore:The epochs of")
def test_files_of_epochs_train_and_evaluate(folder, raw, bicap, tmp_path):
    training, test = tmp_path / "train-epo.fif", tmp_path / "test-epo.fif"
    for path, source in ((training, "train.fif"), (test, "test.fif")):
        run = mne.io.read_raw(folder / source, verbose="error").pick(raw.ch_names)
        mne.Epochs(run, tmin=-0.2, tmax=0.55, verbose="error").save(path, verbose="error")
    table = ("--stimuli", folder / "all" / "six.csv")
    assert bicap("train", training, *table, "--backbone", RESNET, "--out", tmp_path / "m").status == 0
    assert json.loads(bicap("evaluate", test, "--model", tmp_path / "m", "--json").out)["top1"] > 0.55


def test_wrong_labels_give_a_model_that_is_called_no_better_than_chance(folder, raw, bicap, tmp_path):
    raw = raw.copy()
    raw.save(tmp_path / "right_raw.fif", verbose="error")
    np.random.default_rng(0).shuffle(raw.annotations.description)
    raw.save(tmp_path / "wrong_raw.fif", verbose="error")
    flags = ("--stimuli", folder / "all" / "six.csv", "--init", folder / "six.bicap")
    right, wrong = (
        bicap("train", tmp_path / f"{n}_raw.fif", *flags, "--out", tmp_path / n) for n in ("right", "wrong")
    )
    assert "no better than chance" in wrong.err
    assert "no better than chance" not in right.err and "flatters" not in right.err
    assert "(chance 16.7%)" in right.out
    assert "encoder and confidence are kept" in wrong.out
    kept, start = load_model(tmp_path / "wrong"), load_model(folder / "six.bicap")
    assert (kept.encoder, kept.manifest.calibration) == (start.encoder, start.manifest.calibration)


def test_ctrl_c_keeps_the_best_so_far_and_resume_ends_as_if_unbroken(folder, bicap, tmp_path, monkeypatch):
    spec, rounds, report_round = load_model(folder / "six.bicap").manifest.spec, [], search.report_round

    def interrupted_once(number, *rest):
        rounds.append(number)
        if rounds == [1, 2]:
            raise KeyboardInterrupt
        report_round(number, *rest)

    monkeypatch.setattr(search, "report_round", interrupted_once)
    train = ("train", folder / "train.fif", "--stimuli", folder / "all" / "six.csv", "--out", tmp_path / "m")
    train += ("--backbone", RESNET, "--channels", *CHANNELS, "--window", *spec.window_s, "--band", *spec.band_hz)
    assert "nothing to resume" in bicap(*train, "--resume").err
    assert bicap(*train).status == 130
    assert load_model(tmp_path / "m").manifest.provenance.validation.top1 > 0.5
    assert "Add --resume" in bicap(*train).err
    assert "other recordings or flags" in bicap(*train, "--resume", "--seed", 1).err
    assert bicap(*train, "--resume").status == 0
    assert rounds[:3] == [1, 2, 3]
    assert (tmp_path / "m").read_bytes() == (folder / "six.bicap").read_bytes()
    assert not (tmp_path / "m.resume.pt").exists()


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ({}, "lab"),
        ({"window": (0, 1), "backbone": RESNET}, "lab"),
        ({"preset": "lab", "layers": (2,)}, "lab"),
        ({"epochs": 5}, "paper"),
        ({"encoder": "eegnet"}, "paper"),
        ({"layers": (2,)}, "paper"),
        ({"dataset": "things-eeg2"}, "paper"),
    ],
)
def test_flags_that_describe_a_network_still_mean_the_papers_recipe(given, name):
    assert preset_from(given, None).name == name


def test_export_onnx_writes_the_same_model_again(folder, bicap, monkeypatch):
    script = Path(__file__).parents[2] / "export_onnx.py"
    monkeypatch.setattr(
        sys, "argv", [*map(str, (script, folder / "six.checkpoint.pt", "--out", folder / "again.bicap"))]
    )
    with pytest.raises(SystemExit, match=r"^0$"):
        runpy.run_path(str(script), run_name="__main__")
    assert (folder / "again.bicap").read_bytes() == (folder / "six.bicap").read_bytes()
    assert b"site-packages" not in load_model(folder / "again.bicap").encoder


def test_an_export_that_differs_from_torch_is_refused():
    brain = BrainEncoder((2, 10), 8, "linear")
    onnx = to_onnx(brain, (2, 10))
    assert require_parity(brain, onnx, (2, 10)) < 1e-4
    brain.network.bias.data += 3e-4
    with pytest.raises(UserError, match="export is refused"):
        require_parity(brain, onnx, (2, 10))


def test_a_gallery_embeds_pictures_as_training_did(folder, bicap, tmp_path):
    for name in ("2.webp", "99.webp"):
        shutil.copy(folder / "all" / name, tmp_path)
    assert bicap("gallery", tmp_path, "--model", folder / "six.bicap", "--out", tmp_path / "two.gallery").status == 0
    model = load_model(folder / "six.bicap")
    gallery = load_gallery(tmp_path / "two.gallery", model.manifest.model_id)
    assert (gallery.ids, gallery.seen) == (("2", "99"), (True, False))
    np.testing.assert_allclose(gallery.embeddings[0], model.gallery.embeddings[1], atol=1e-5)

    (tmp_path / "broken.jpg").write_bytes(b"no picture")
    ran = bicap("gallery", tmp_path, "--model", folder / "six.bicap", "--out", tmp_path / "three.gallery")
    assert ran.status == 2
    assert "broken.jpg cannot be read" in ran.err


def test_no_other_backbone_stands_in_for_the_models(folder, bicap, tmp_path, small_clip):
    torch.save(open_clip.create_model("RN50").state_dict(), tmp_path / "untrained.pt")
    model = ("--model", folder / "six.bicap", "--backbone", tmp_path / "untrained.pt")
    ran = bicap("gallery", folder / "all" / "six.csv", *model, "--out", tmp_path / "g")
    assert ran.status == 2
    assert "are not those of timm:resnet18" in ran.err


def test_a_model_that_a_session_learnt_is_refused_as_a_start(folder, bicap, tmp_path):
    data = (folder / "test.fif", "--stimuli", folder / "all" / "six.csv")
    assert bicap("decode", *data, "--learn", "--out", tmp_path / "s").status == 0
    ran = bicap("train", *data, "--init", tmp_path / "s" / "model.bicap", "--out", tmp_path / "m")
    assert ran.status == 2
    assert "was learnt in a session" in ran.err
    assert not (tmp_path / "m").exists()


def test_real_eeg_from_training_to_a_live_session(public_data, bicap, tmp_path):
    muse = public_data / "muse-n170"
    runs, table = [muse / f"sub-1_run-{number}.csv" for number in range(1, 7)], ("--stimuli", muse / "stimuli.csv")
    trained = bicap("train", *runs[:4], *table, "--backbone", RESNET, "--out", tmp_path / "muse.bicap")
    assert trained.status == 0
    assert "Chosen from the data: --window 0 " in trained.err
    session = (
        "--model",
        tmp_path / "muse.bicap",
        *table,
        "--out",
        tmp_path / "live",
        "--screenshot",
        tmp_path / "w.png",
    )
    with (
        child("live", *session, log=tmp_path / "live.log") as live,
        child("play", *runs[4:], "--speed", 40, log=tmp_path / "play.log") as play,
    ):
        assert play.wait(PATIENCE_S) == 0
        live.terminate()
        assert live.wait(PATIENCE_S) == 0
    records = read_lines(tmp_path / "live" / "trials.jsonl")
    assert len(records) == 393
    assert np.mean(["top" in record for record in records]) >= 0.9
    assert json.loads((tmp_path / "live" / "summary.json").read_text())["accuracy"]["auc"] >= 0.67

"""A user's mistake gives status 2 and one short line that names it."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from realtime.models.model import DEMO_MODEL, load_model


@pytest.fixture
def files(tmp_path, monkeypatch, viewing_file):
    monkeypatch.chdir(tmp_path)
    model = load_model("demo")
    (tmp_path / "run.fif").write_bytes(viewing_file.read_bytes())
    (tmp_path / "half.bicap").write_bytes(DEMO_MODEL.read_bytes()[:100_000])
    (tmp_path / "no-onnx.bicap").write_bytes(replace(model, encoder=b"junk").to_bytes())
    (tmp_path / "other.gallery").write_bytes(replace(model.gallery, model_id="0123").to_bytes())
    with zipfile.ZipFile(tmp_path / "future.bicap", "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format": "bicap-model", "version": 99}))
    (tmp_path / "used").mkdir()
    (tmp_path / "used" / "notes.txt").write_text("mine")
    np.savez(tmp_path / "wrong.npz", x=np.eye(3))
    np.savez(tmp_path / "pickled.npz", scores=np.array([[{}]], object))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("decode absent.fif --model demo --out new", "absent.fif does not exist"),
        ("decode run.fif --model absent.bicap --out new", "absent.bicap does not exist"),
        ("decode run.fif --model half.bicap --out new", "half.bicap is damaged"),
        ("decode run.fif --model no-onnx.bicap --out new", "cannot load its encoder"),
        ("decode run.fif --model future.bicap --out new", "Upgrade bicap-live"),
        ("decode run.fif --model other.gallery --out new", "is a gallery, not a model"),
        ("decode run.fif --model demo --gallery other.gallery --out new", "made for another model"),
        ("decode run.fif --model demo --stimuli absent.csv --out new", "absent.csv does not exist"),
        (
            "decode run.fif --model demo --bad O1 O2 Oz PO7 PO3 POz PO4 PO8 Pz --out new",
            "missing 9 of the model's 17 channels",
        ),
        ("decode run.fif --model demo --unit ohm --out new", "is not a voltage"),
        ("decode run.fif --model demo --out used", "never overwritten"),
        ("live --model demo --headless --out used", "never overwritten"),
        ("live --headless --gallery other.gallery", "only records"),
        ("live --headless --resume used", "not a session folder"),
        ("demo --screenshot shot.jpg --out new", "ends in .png"),
        ("play absent.xdf", "absent.xdf does not exist"),
        ("evaluate run.fif --model demo", "Add --stimuli"),
        ("calibrate wrong.npz --out new", "must hold 'eeg' and 'image', or 'scores'"),
        ("calibrate pickled.npz --out new", "not an .npz file of plain arrays"),
        ("simulate --out new", "must end in .fif"),
        ("train run.fif --stimuli absent.csv --out new", "absent.csv does not exist"),
        ("train run.fif --stimuli absent.csv --window 0 600 --out new", "is in seconds"),
    ],
)
def test_mistake(files, bicap, tmp_path, command, message):
    ran = bicap(*command.split())
    assert ran.status == 2
    assert message in ran.err.splitlines()[-1]
    assert "Traceback" not in ran.err
    assert not (tmp_path / "new").exists()
    assert [path.name for path in (tmp_path / "used").iterdir()] == ["notes.txt"]


def test_verbose_shows_the_traceback(bicap):
    assert "Traceback" in bicap("play", "absent.xdf", "--verbose").err

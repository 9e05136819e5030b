"""Real EEG beside shrinkage LDA, trained on runs 1-4 and tested on 5-6: python -m benchmarks.muse FOLDER"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import signal, stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score

_SAMPLES = round(0.6 * 256)


def _epochs(paths: list[Path]) -> tuple[np.ndarray, np.ndarray]:
    """The peer shares no code with the product: a causal 1-30 Hz band-pass, 0-0.6 s, every fourth sample."""
    epochs, faces = [], []
    for path in paths:
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        filtered = signal.sosfilt(
            signal.butter(4, (1, 30), "bandpass", fs=256, output="sos"), table[:, 1:5] - table[0, 1:5], axis=0
        )
        for onset in np.flatnonzero(table[:-_SAMPLES, -1]):
            epochs.append(filtered[onset : onset + _SAMPLES : 4])
            faces.append(table[onset, -1] == 2)
    return np.array(epochs), np.array(faces)


def _lda(runs: list[Path]) -> None:
    (training, labels), (test, truth) = _epochs(runs[:4]), _epochs(runs[4:])
    bound = 4 * stats.median_abs_deviation(training, axis=(0, 1), scale="normal")
    training, test = (side.clip(-bound, bound).reshape(len(side), -1) for side in (training, test))
    lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto", priors=[0.5, 0.5]).fit(training, labels)
    margins = lda.decision_function(test)
    signed = [margins[truth], -margins[~truth]]
    right = np.concatenate([side[: len(side) // 16 * 16].reshape(-1, 16).mean(axis=1) > 0 for side in signed])
    print(f"LDA: AUC {roc_auc_score(truth, margins):.3f} on {len(truth)} trials")
    print(f"  means of 16: {right.mean():.1%} of {len(right)}")


def _bicap(*arguments: object) -> bytes:
    return subprocess.run([sys.executable, "-m", "bicap", *map(str, arguments)], check=True, capture_output=True).stdout


def main(folder: Path) -> None:
    runs = [folder / f"sub-1_run-{number}.csv" for number in range(1, 7)]
    _lda(runs)
    with tempfile.TemporaryDirectory() as scratch:
        model, settings = Path(scratch) / "muse.bicap", "--backbone timm:resnet18.a1_in1k --window 0 0.6 --band 1 30"
        _bicap("train", *runs[:4], "--stimuli", folder / "stimuli.csv", "--out", model, *settings.split())
        report = json.loads(_bicap("evaluate", *runs[4:], "--model", model, "--json"))
    print(f"bicap: AUC {report['auc']:.3f} on {report['answers']} trials; ECE {report['calibration_error']:.3f}")
    for row in report["by_repetitions"]:
        print(f"  means of {row['repetitions']}: {row['top1']:.1%} of {row['answers']}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

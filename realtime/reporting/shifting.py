"""How well the session's model would have done if its epochs had been cut earlier or later."""

import numpy as np
from scipy import signal

from realtime.matrices import TINY, unit_rows
from realtime.models.encoder import Encoder
from realtime.models.model import Model
from realtime.reporting.epochs import Epochs
from realtime.scoring.pairwise import Curve, Pairs

_STEP_S = 0.015
# The encoder runs on every trial at every shift. Many channels cost more, and need fewer trials.
_MOST_TRIALS, _FEWEST_TRIALS, _MOST_TRIAL_CHANNELS = 800, 200, 4000
_BATCH = 32


def accuracy_by_shift(
    model: Model, epochs: Epochs, rows: np.ndarray, classes: np.ndarray, embeddings: np.ndarray
) -> Curve | None:
    """Of the trials in `rows`, whose pictures are `embeddings[classes]`. None if they are all of one class."""
    spec = model.manifest.spec
    most = int(np.clip(_MOST_TRIAL_CHANNELS // len(spec.channels), _FEWEST_TRIALS, _MOST_TRIALS))
    chosen = np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)
    if not (pairs := Pairs(classes[chosen])).count:
        return None
    wide = signal.resample_poly(epochs.data_uv[rows[chosen]], epochs.thinning, 1, axis=2)
    if model.reference is not None:
        wide *= (model.reference.scale_uv / (epochs.spread_uv + TINY))[:, None]
    encoder, pictures = Encoder(model.encoder, spec.input_shape, "cpu"), embeddings[classes[chosen]]
    pictures = pictures - embeddings.mean(axis=0)
    starts, wins = np.arange(0, wide.shape[2] - spec.n_samples + 1, max(round(_STEP_S * spec.sfreq), 1)), []
    for start in starts:
        batches = np.array_split(wide[..., start : start + spec.n_samples], -(-len(wide) // _BATCH))
        responses = np.concatenate([encoder.batch(np.ascontiguousarray(batch, np.float32)) for batch in batches])
        responses -= responses.mean(axis=0)
        wins.append(pairs.wins(responses if len(embeddings) == 2 else unit_rows(responses), pictures))
    shifts_s = epochs.times_s[0] - spec.window_s[0] + starts / spec.sfreq
    return Curve(shifts_s, np.array(wins) / pairs.count, np.sqrt(pairs.chance_variance) / pairs.count, len(wide))

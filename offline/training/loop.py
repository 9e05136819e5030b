"""The training loop."""

import copy
import math
from dataclasses import dataclass

import numpy as np
import torch
from tqdm import tqdm

from offline.datasets.split import Split
from offline.datasets.trials import Trials
from offline.images.embedding import CandidateFeatures
from offline.images.views import four_views
from offline.networks.bicap import BiCap, contrastive_loss
from offline.presets import Preset
from offline.training.batches import Batches
from offline.training.blur import BlurRegulator
from offline.training.validation import embed_held_out
from realtime.errors import UserError

_WEIGHT_DECAY = 1e-4
_EPOCHS_PER_RATE = 50


@dataclass(frozen=True)
class Fitted:
    """The network as it was after `epoch`, the one with the lowest validation loss."""

    network: BiCap
    epoch: int


def fit(
    trials: Trials, split: Split, stimuli: CandidateFeatures, preset: Preset, seed: int, device: torch.device
) -> Fitted:
    torch.manual_seed(seed)
    features = stimuli.pictures.features.to(device)
    network = BiCap((trials.epochs.shape[1], trials.epochs.shape[2]), features.shape[2], preset)
    network.brain.scaling.fit(trials.epochs, split.training)
    network.to(device)
    optimiser = torch.optim.AdamW(network.parameters(), preset.learning_rate, weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.StepLR(optimiser, _EPOCHS_PER_RATE, gamma=0.1)
    regulator = BlurRegulator(len(features), on_raw_score=preset.blur_on_raw_score).to(device)
    batches = Batches(trials, split.training, stimuli.starts, preset.batch_size, device)

    best, best_loss = None, math.inf
    with tqdm(total=preset.epochs * len(batches), desc="Training", unit="step", disable=None) as progress:
        for epoch in range(1, preset.epochs + 1):
            network.train()
            for batch in batches.shuffled(np.random.default_rng([seed, epoch])):
                logits = network(batch.epochs, four_views(features[batch.pictures], regulator.levels[batch.pictures]))
                contrastive_loss(logits, batch.candidates).backward()
                optimiser.step()
                optimiser.zero_grad()
                regulator.update(batch.pictures, logits.detach().diagonal())
                progress.update()
            schedule.step()
            if (loss := embed_held_out(network, trials, split, stimuli).loss()) < best_loss:
                best, best_loss = Fitted(copy.deepcopy(network).cpu(), epoch), loss
            progress.set_postfix_str(f"epoch {epoch}, validation loss {loss:.3f}, best {best_loss:.3f}")
    if best is None:
        raise UserError("Training diverged: no epoch gave a finite validation loss.")
    return best

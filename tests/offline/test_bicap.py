"""The paper's parts."""

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import ndimage

from offline.images.views import all_views, foveated
from offline.networks.bicap import BiCap, contrastive_loss
from offline.networks.image_head import ImageHead
from offline.presets import PRESETS
from offline.training.blur import BlurRegulator


@pytest.mark.parametrize("preset", ["paper", "released"])
def test_the_size_is_that_of_table_vi(preset):
    assert sum(weights.numel() for weights in BiCap((17, 250), 1024, PRESETS[preset]).parameters()) == 5_647_997


def test_trials_of_one_picture_are_not_each_others_negatives():
    logits = 30 * torch.tensor([[1.0, 1, 0], [1, 1, 0], [0, 0, 1]])
    assert contrastive_loss(logits, torch.tensor([4, 4, 9])) < 1e-6
    assert contrastive_loss(logits, torch.tensor([4, 5, 9])).item() == pytest.approx(2 / 3 * np.log(2), abs=1e-5)


def test_belief_weights_are_the_papers_formula():
    head, views = (
        ImageHead(16, 8, PRESETS["paper"].head),
        torch.randn(5, 4, 16, generator=torch.Generator().manual_seed(0)),
    )
    evidence = torch.exp(torch.nn.functional.softplus(head.evidence(views)))
    torch.testing.assert_close(head.belief_weights(views), 1 - 1 / (evidence + 1))


def test_foveation_keeps_the_centre_and_blurs_the_corner():
    image = 255 * torch.rand(3, 224, 224, generator=torch.Generator().manual_seed(0))
    blurred = ndimage.gaussian_filter(image.numpy(), 11.6, mode="mirror", radius=37, axes=(1, 2))
    result, mask = foveated(image, 75, 1.0), np.exp(-3)
    np.testing.assert_allclose(result[:, 111, 111], image[:, 111, 111], atol=2)
    np.testing.assert_allclose(
        result[:, 0, 0], mask * image[:, 0, 0].numpy() + (1 - mask) * blurred[:, 0, 0], atol=0.01
    )


def test_the_static_views():
    picture = Image.fromarray(np.random.default_rng(0).integers(60, 200, (224, 224, 3), np.uint8))
    *_, noisy, low, mosaic = all_views(picture, PRESETS["paper"].views, seed=0)
    original = torch.from_numpy(np.array(picture)).permute(2, 0, 1).float()
    assert (noisy - original).std().item() == pytest.approx(10, abs=0.1)
    assert low.std() < 0.5 * original.std()
    assert (mosaic[:, :16, :16] == mosaic[:, :1, :1]).all()


def test_blur_eases_for_well_aligned_pictures_and_grows_for_others():
    regulator, scores = BlurRegulator(40, on_raw_score=False), torch.zeros(32)
    scores[:2] = torch.tensor([9.0, -9.0])
    regulator.update(torch.arange(32), scores)
    assert regulator.levels.tolist() == [0, 2] + [1] * 38

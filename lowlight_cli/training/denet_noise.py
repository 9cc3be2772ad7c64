"""What teaches FIcoder and REFnet to find noise."""

import torch
from numpy.random import Generator
from torch import Tensor

from lowlight_cli.models.denet import DEnet
from lowlight_cli.models.reflectance import brightness_scale
from lowlight_cli.training.batch import Batch
from lowlight_cli.training.neighbours import Neighbours

REGULARISER = 2.0
GAMMAS = (0.8, 1.25)


def simulated_noise_loss(model: DEnet, batch: Batch) -> Tensor:
    """Undo the camera simulator. Errors count relative to the local brightness."""
    assert batch.scene is not None
    error = (batch.noisy - model.refnet(batch.noisy)[0] - batch.scene) / brightness_scale(
        batch.scene
    )
    return (error.square() + 0.01**2).sqrt().mean()


def neighbour_loss(
    model: DEnet, photos: Tensor, rng: Generator, regulariser: float = REGULARISER
) -> Tensor:
    """Eq. 12 and 14, with one denoised sub-image held to the other, noisy one.

    Two outputs held to each other, as the paper has it, agree without losing much noise.
    """
    gammas = photos.new_tensor(rng.uniform(*GAMMAS, (len(photos), 1, 1, 1)))
    photos = photos.clamp(min=0) ** gammas
    neighbours = Neighbours(photos, rng)
    first, second = neighbours(photos)
    scale = brightness_scale(first)
    gap = first - model.refnet(first)[0] - second
    loss = (gap / scale).square()
    if regulariser:
        # Neighbours differ in content too; the full-size result says by how much.
        with torch.no_grad():
            whole_first, whole_second = neighbours(photos - model.refnet(photos)[0])
        loss = loss + regulariser * ((gap - whole_first + whole_second) / scale).square()
    # The root of each picture's error gives faint and strong noise an equal say.
    return (loss.mean((1, 2, 3)) / (1 + regulariser) + 0.01**2).sqrt().mean()

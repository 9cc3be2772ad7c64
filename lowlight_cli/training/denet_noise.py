"""What teaches FIcoder and REFnet to find noise. Errors count relative to local brightness."""

from numpy.random import Generator
from torch import Tensor

from lowlight_cli.models.denet import DEnet
from lowlight_cli.models.reflectance import brightness_scale
from lowlight_cli.training.neighbours import REGULARISER, neighbour_pair

GAMMAS = (0.8, 1.25)
SOFTENING = 0.01**2


def simulated_noise_loss(model: DEnet, noisy: Tensor, scene: Tensor) -> Tensor:
    """Undo the camera simulator."""
    error = noisy - model.find_noise(noisy) - scene
    return ((error / brightness_scale(scene)).square() + SOFTENING).sqrt().mean()


def noisy_target_loss(model: DEnet, shown: Tensor, target: Tensor) -> Tensor:
    """Squared error, which noise in the target does not bias; its root evens out the pictures."""
    error = (shown - model.find_noise(shown) - target) / brightness_scale(shown)
    return (error.square().mean((1, 2, 3)) + SOFTENING).sqrt().mean()


def random_gamma(photos: Tensor, rng: Generator) -> Tensor:
    return photos.clamp(min=0) ** photos.new_tensor(rng.uniform(*GAMMAS, (len(photos), 1, 1, 1)))


def neighbour_loss(
    model: DEnet, photos: Tensor, rng: Generator, regulariser: float = REGULARISER
) -> Tensor:
    """Eq. 12 and 14, with one denoised sub-image held to the other, noisy one.

    Two outputs held to each other, as the paper has it, agree without losing much noise.
    """
    pair = neighbour_pair(random_gamma(photos, rng), model.find_noise, rng, regulariser)
    return noisy_target_loss(model, *pair)

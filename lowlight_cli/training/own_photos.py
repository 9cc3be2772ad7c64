"""Each method's objective on a user's photos, adapted to the noise measured in them."""

from dataclasses import replace

import torch
from numpy.random import Generator
from torch import Tensor

from lowlight_cli.methods import objective_and_network
from lowlight_cli.models.contract import Model
from lowlight_cli.models.denet import DEnet
from lowlight_cli.models.denoiser import DenoiserModel
from lowlight_cli.training.crops import TILE, Crop
from lowlight_cli.training.denet_noise import neighbour_loss
from lowlight_cli.training.denoising import decorrelated, denoising_loss
from lowlight_cli.training.judge import denoise_crops
from lowlight_cli.training.loop import Objective
from lowlight_cli.training.measured import MeasuredBatches, without_bias
from lowlight_cli.training.neighbours import REGULARISER, neighbour_pair

BATCH, SIDE = 8, 80


def own_photos_objective(model: Model, crops: list[Crop], precision: str) -> Objective:
    """`model` must still be in its starting state."""
    device = next(model.parameters()).device
    noisy = torch.stack([crop.pixels[:3] for crop in crops])
    biases = list(without_bias(noisy, denoise_crops(model, crops, precision)).sub_(noisy))
    windows = MeasuredBatches(crops, biases, BATCH, SIDE)
    whole = replace(windows, side=TILE)  # for neighbours, which halve it

    if isinstance(model, DEnet):

        def denet_loss(rng: Generator) -> Tensor:
            # Recorruption would teach it to keep any noise that is not Gaussian.
            batch = whole(rng).to(device)
            return neighbour_loss(model, decorrelated(batch.unbiased, batch), rng)

        return denet_loss

    assert isinstance(model, DenoiserModel)
    has_pairs = len(crops[0].pixels) > 3
    objective, _ = objective_and_network(model.config.method)
    if objective == "n2v" and any(crop.source.noise.correlated for crop in crops):
        windows = replace(whole, size=BATCH // 2, spacing=4)
    if objective != "n2n" or has_pairs:
        return lambda rng: denoising_loss(model, windows(rng).to(device), rng)

    def neighbours_loss(rng: Generator) -> Tensor:
        batch = whole(rng).to(device)
        photos = decorrelated(batch.unbiased, batch)
        first, second = neighbour_pair(photos, lambda x: model.network(x).noise, rng, REGULARISER)
        return denoising_loss(model, replace(batch, noisy=first, second=second), rng)

    return neighbours_loss

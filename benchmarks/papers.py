"""Both papers' experiments, as short runs of equal length."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from measures import read_folder, row, scores, with_gaussian_noise

from lowlight_cli.inference.device import choose_device, choose_precision
from lowlight_cli.inference.levels import Levels
from lowlight_cli.inference.runner import Runner
from lowlight_cli.methods import DENOISERS
from lowlight_cli.models.catalogue import build_model, preset
from lowlight_cli.models.contract import Look
from lowlight_cli.models.reflectance import PRIORS
from lowlight_cli.training.batch import random_crops
from lowlight_cli.training.denet_noise import neighbour_loss, noisy_target_loss, random_gamma
from lowlight_cli.training.denet_paper import paper_loss
from lowlight_cli.training.denoising import denoising_loss
from lowlight_cli.training.loop import Schedule, Trainer
from lowlight_cli.training.simulated import SimulatedBatches
from lowlight_cli.weights.bundled import bundled_weights
from lowlight_cli.weights.format import load_weights

DEVICE = choose_device("auto")
PRECISION = choose_precision("auto", DEVICE)


def trained(model, objective, steps, seed):
    """The trained model, as a function of an 8-bit picture."""
    for _ in Trainer(model, objective, Schedule(2e-3, steps, seed=seed), PRECISION).run():
        pass
    runner = Runner(model, DEVICE, PRECISION)
    return lambda image: runner.run(image, Levels.declared(255), Look())["image"]


def unmasked_loss(model, photos, rng):
    """Without neighbour masking, both views of the scene hold the same noise."""
    photos = random_gamma(photos[..., ::2, ::2], rng)
    return noisy_target_loss(model, photos, photos)


def denet(data, steps, seed):
    """Tables 3 and 4. REFnet learns from LOL's dark photos alone, under the bundled lighting."""
    photos = list(read_folder(data / "lol/train").values())
    inputs, references = (read_folder(data / "lol/test" / part) for part in ("input", "reference"))
    bundled = load_weights(bundled_weights()["denet"])
    for name, priors, loss in (
        ("no priors", (), neighbour_loss),
        ("illumination", PRIORS[:1], neighbour_loss),
        ("illumination, high bands", PRIORS[::2], neighbour_loss),
        ("illumination, low bands", PRIORS[:2], neighbour_loss),
        ("all priors, masking, regulariser", PRIORS, neighbour_loss),
        ("no regulariser", PRIORS, partial(neighbour_loss, regulariser=0)),
        ("no masking, no regulariser", PRIORS, unmasked_loss),
        ("the published objective, lighting included", PRIORS, paper_loss),
    ):
        torch.manual_seed(seed)
        config = bundled.config
        model = build_model(replace(config, reflectance=replace(config.reflectance, priors=priors)))
        if loss is not paper_loss:
            model.lumnet.load_state_dict(bundled.lumnet.state_dict())
            model.lcnet.load_state_dict(bundled.lcnet.state_dict())
        model.to(DEVICE)

        def objective(rng, model=model, loss=loss):
            return loss(model, random_crops(rng, photos, 4, 128).to(DEVICE), rng)

        enhance = trained(model, objective, steps, seed)
        means = scores({k: enhance(image) for k, image in inputs.items()}, references).mean(0)
        row(name, "{:.2f} / {:.3f} / {:.2f}".format(*means))


def turned(image, degrees):
    centre = (len(image) - 1) / 2
    matrix = cv2.getRotationMatrix2D((centre, centre), degrees, 1)
    return cv2.warpAffine(image, matrix, image.shape[:2], flags=cv2.INTER_LANCZOS4)


def equivariance_error(denoise, images, degrees):
    """How far turning and denoising are from commuting, relative to the result, in the centre."""
    errors = []
    for image in images:
        first = denoise(turned(image[:256, :256], degrees))[48:-48, 48:-48].astype(float)
        second = turned(denoise(image[:256, :256]), degrees)[48:-48, 48:-48]
        errors.append(np.linalg.norm(first - second) / np.linalg.norm(first))
    return f"{np.mean(errors):.4f}"


def adarenet(data, steps, seed):
    """Each objective and network on Gaussian noise, scored on Kodak at sigma 25."""
    batches = SimulatedBatches(
        list(read_folder(data / "clean/train").values()), {"gaussian": 1}, 8, 64
    )
    clean = read_folder(data / "kodak")
    noisy = with_gaussian_noise(clean, 25)
    for method in DENOISERS:
        torch.manual_seed(seed)
        model = build_model(preset(method, "compact")).to(DEVICE)

        def objective(rng, model=model):
            return denoising_loss(model, batches(rng).to(DEVICE), rng)

        denoise = trained(model, objective, steps, seed)
        means = scores({k: denoise(image) for k, image in noisy.items()}, clean).mean(0)
        errors = (equivariance_error(denoise, noisy.values(), degrees) for degrees in (90, 45))
        row(method, "{:.2f} / {:.3f}".format(*means), *errors)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paper", choices=["denet", "adarenet"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    experiment = denet if arguments.paper == "denet" else adarenet
    experiment(arguments.data, arguments.steps, arguments.seed)

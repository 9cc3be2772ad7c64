import cv2
import numpy as np
import pytest


def make_scene(height, width, seed=0):
    """A well-lit 8-bit picture of soft-edged shapes."""
    rng = np.random.default_rng(seed)
    colours = rng.uniform(70, 190, (4, 4, 1)) + rng.uniform(-25, 25, (4, 4, 3))
    scene = cv2.resize(colours, (width, height), interpolation=cv2.INTER_CUBIC)
    for _ in range(30):
        centre = int(rng.integers(width)), int(rng.integers(height))
        colour = rng.uniform(40, 220) + rng.uniform(-30, 30, 3)
        cv2.circle(scene, centre, int(rng.integers(3, 25)), colour.tolist(), -1)
    return cv2.GaussianBlur(scene, (0, 0), 0.8).clip(0, 255).round().astype(np.uint8)


def add_noise(image, sigma, seed=0):
    noisy = image + np.random.default_rng(seed).normal(0, sigma, image.shape)
    return noisy.clip(0, 255).round().astype(np.uint8)


@pytest.fixture(scope="session")
def scene():
    return make_scene


@pytest.fixture(scope="session")
def noisy():
    return add_noise

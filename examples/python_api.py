"""Enhance a file, a PIL image and an array with one loaded model."""

from pathlib import Path

import numpy as np
from PIL import Image

from lowlight_cli.api import Denoiser, Enhancer

photo = Path(__file__).with_name("coffee.jpg")
enhance = Enhancer()

print("wrote", enhance(photo, "enhanced/"))

dark = Image.open(photo)
bright = enhance(dark)
print(f"mean brightness: {np.mean(dark):.0f} before, {np.mean(bright):.0f} after")

frame = np.random.default_rng(0).poisson(200, (256, 256)).astype(np.uint16)
print(f"spread of a flat frame: {frame.std():.1f} before, {Denoiser()(frame).std():.1f} after")

"""Makes the example photos: darkens pictures that scikit-image ships, and adds sensor noise."""

from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

from lowlight_cli.training.darkening import darken
from lowlight_cli.training.simulator import processed_camera

EXPOSURES = {"astronaut": 0.03, "coffee": 0.04, "chelsea": 0.05}

for seed, (name, exposure) in enumerate(EXPOSURES.items()):
    rng = np.random.default_rng(seed)
    dark = darken(getattr(data, name)() / np.float32(255), rng, exposure)
    noisy = processed_camera(dark, rng, level=2 / 255).noisy
    photo = Image.fromarray(np.rint(noisy * 255).astype(np.uint8))
    photo.save(Path(__file__).with_name(f"{name}.jpg"), quality=95, subsampling=0)

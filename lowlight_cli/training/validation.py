"""True scores, for users who have reference pictures."""

import copy
from pathlib import Path

import numpy as np

from lowlight_cli.batch.scoring import Score, find_pairs, score_pictures
from lowlight_cli.errors import LowlightError
from lowlight_cli.imaging.picture import Picture
from lowlight_cli.imaging.read import read_picture
from lowlight_cli.inference.runner import Runner
from lowlight_cli.models.contract import Look, Model
from lowlight_cli.training.crops import LevelsOf

BRIGHTER = 1.2


def _brightness(picture: Picture) -> float:
    return float(picture.planes[0].mean()) / picture.white


def true_score(model: Model, folder: Path, levels_of: LevelsOf, precision: str) -> Score:
    """The mean over `folder`/input against `folder`/reference, brightened if that is brighter."""
    runner = Runner(copy.deepcopy(model), next(model.parameters()).device, precision)
    scores = []
    for pair in find_pairs(folder / "input", folder / "reference"):
        try:
            noisy, reference = read_picture(pair.output()), read_picture(pair.reference)
            look = Look(brighten=float(_brightness(reference) > BRIGHTER * _brightness(noisy)))
            planes = [runner.run(p, levels_of(p, noisy.white), look)["image"] for p in noisy.planes]
            score = score_pictures(noisy.with_planes(planes), reference)
        except LowlightError as error:
            raise LowlightError(f"{pair.reference}: {error}") from error
        scores.append((score.psnr, score.ssim))
    return Score(*np.mean(scores, axis=0).tolist())

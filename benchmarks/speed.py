"""Times the whole command against OpenCV's non-local means in the same run, on made-up photos."""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import tifffile
from measures import lowlight, row

EXAMPLE = Path(__file__).parents[1] / "examples" / "astronaut.jpg"


def dark_photo(width: int, height: int) -> np.ndarray:
    """An example photo enlarged, with fresh noise at the new size."""
    scene = cv2.resize(cv2.imread(str(EXAMPLE)), (width, height), interpolation=cv2.INTER_CUBIC)
    noise = np.random.default_rng(0).integers(0, 9, scene.shape, np.uint8)
    return cv2.subtract(cv2.add(scene, noise), (4, 4, 4, 0))


def make_inputs(work: Path) -> tuple[dict[str, float], float]:
    """The megapixels in each folder, and non-local means' megapixels a second."""
    megapixels = {}
    for name, suffix, width, height, copies in (
        ("eight 12 MP JPEGs", "jpg", 4000, 3000, 8),
        ("one 24 MP JPEG", "jpg", 6000, 4000, 1),
        ("one 0.3 MP JPEG", "jpg", 640, 480, 1),
        ("1,000 thumbnails", "jpg", 160, 120, 1000),
        ("one 12 MP 16-bit PNG", "png", 4000, 3000, 1),
        ("one 12 MP 16-bit TIFF", "tif", 4000, 3000, 1),
        ("one 12 MP HEIC", "heic", 4000, 3000, 1),
        ("a stack of 40 grey planes", "tif", 512, 512, 40),
    ):
        (work / name).mkdir()
        photo, megapixels[name] = dark_photo(width, height), width * height * copies / 1e6
        pixels = photo if suffix in ("jpg", "heic") else photo.astype(np.uint16) * 257
        if "stack" in name:
            tifffile.imwrite(work / name / "0.tif", np.stack([pixels[..., 1]] * copies))
        elif suffix == "heic":
            pillow_heif.from_bytes("BGR", (width, height), pixels.tobytes()).save(
                work / name / "0.heic", enc_params={"preset": "ultrafast"}
            )
        else:
            data = cv2.imencode(f".{suffix}", pixels)[1].tobytes()
            for index in range(copies):
                (work / name / f"{index}.{suffix}").write_bytes(data)
    photo = cv2.imread(str(work / "eight 12 MP JPEGs" / "0.jpg"))
    started = time.perf_counter()
    cv2.fastNlMeansDenoisingColored(photo, None, 10, 10, 7, 21)
    return megapixels, 12 / (time.perf_counter() - started)


def main(work: Path, everything: bool) -> None:
    # In a process of its own, since a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        megapixels, baseline = pool.submit(make_inputs, work).result()
    print(f"Non-local means: {baseline:.2f} MP/s. --help: {lowlight('--help').seconds:.2f} s.\n")
    inputs = list(megapixels) if everything else list(megapixels)[:2]
    cases = [([command], name) for command in ("enhance", "denoise") for name in inputs]
    if everything:
        options = [["enhance", "--layers"], ["enhance", "--compare"]]
        options += [[command, "--precision", "fp32"] for command in ("enhance", "denoise")]
        options += [["score"]]
        cases += [(command, "one 24 MP JPEG") for command in options]
    row("Command", "Input", "Seconds", "MP/s", "Times non-local means", "Peak GB")
    row(*["---"] * 6)
    for (command, name), number in zip(cases, count()):
        # `score` compares the 24 MP photo with what the second case made of it.
        folders = (
            (work / "out1", work / name)
            if "score" in command
            else (work / name, work / f"out{number}")
        )
        seconds, peak = lowlight(*command, *folders)
        rate = megapixels[name] / seconds
        figures = (f"{x:.2f}" for x in (seconds, rate, rate / baseline, peak))
        row(f"`{' '.join(command)}`", name, *figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--headline", action="store_true", help="only the large JPEGs")
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), not parser.parse_args().headline)

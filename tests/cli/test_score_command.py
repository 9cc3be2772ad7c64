import math
from pathlib import Path

import numpy as np
import pytest
import tifffile
from photo_folders import json_lines, photo
from PIL import Image

from lowlight_cli.imaging.metrics import MAX_PSNR, psnr, ssim


def mean_of(result):
    return json_lines(result.stdout)[-1]


def ssim_by_definition(a, b):
    taps = np.exp(-(np.arange(-5, 6) ** 2) / (2 * 1.5**2))
    weights = np.outer(taps, taps) / taps.sum() ** 2
    x, y = (np.lib.stride_tricks.sliding_window_view(p / 255, (11, 11), (0, 1)) for p in (a, b))

    def mean(windows):
        return (windows * weights).sum((-2, -1), keepdims=True)

    dx, dy = x - mean(x), y - mean(y)
    luminance = (2 * mean(x) * mean(y) + 0.01**2) / (mean(x) ** 2 + mean(y) ** 2 + 0.01**2)
    return np.mean(luminance * (2 * mean(dx * dy) + 0.03**2) / (mean(dx**2 + dy**2) + 0.03**2))


@pytest.mark.parametrize("height", [11, 138, 139, 270])
def test_metrics_match_their_definitions_at_any_height(height):
    rng = np.random.default_rng(height)
    a = rng.integers(0, 256, (height, 14, 3), np.uint8)
    b = (a + rng.normal(0, 30, a.shape)).clip(0, 255).astype(np.uint8)
    assert psnr(a, b, 255) == pytest.approx(-10 * math.log10(np.mean((a / 255 - b / 255) ** 2)))
    assert ssim(a, b, 255) == pytest.approx(ssim_by_definition(a, b))


@pytest.mark.parametrize("shape", [(1, 1, 1), (4, 50, 3), (20, 20, 1)])
def test_identical_pictures_get_the_top_scores(shape):
    a = np.random.default_rng(0).random(shape)
    assert psnr(a, a, 1) == MAX_PSNR
    assert ssim(a, a, 1) == pytest.approx(1)


def test_folders_pair_by_stem_and_extra_outputs_are_ignored(lowlight):
    photo("truth/a.png", 100)
    photo("truth/sub/a.png", 100)
    photo("out/a.bmp", 101)
    photo("out/sub/a.png", 110)
    photo("out/a.noise.png")
    first, second, mean = json_lines(lowlight("score", "out", "truth", "--json").stdout)
    expected = [20 * math.log10(255 / difference) for difference in (1, 10)]
    assert [first["psnr"], second["psnr"]] == pytest.approx(expected)
    assert (mean["files"], mean["psnr"]) == (2, pytest.approx(sum(expected) / 2))
    assert "PSNR 38.131" in lowlight("score", "out", "truth").stdout.splitlines()[-1]


def test_pairs_that_cannot_be_scored_fail_by_name(lowlight):
    for name in ("good", "missing", "smaller", "broken", "twice"):
        photo(f"truth/{name}.png")
    for name in ("good.png", "twice.bmp", "twice.jpg"):
        photo(f"out/{name}")
    photo("out/smaller.png", size=(8, 8))
    Path("out/broken.png").touch()
    result = lowlight("score", "out", "truth", "--json", status=1)
    assert mean_of(result)["files"] == 1
    assert len(result.stderr.splitlines()) == 4
    assert "is 16x12, but" in result.stderr


def test_a_16_bit_stack_is_scored_whole_and_at_full_depth(lowlight):
    truth = np.full((2, 16, 16), 30000, np.uint16)
    tifffile.imwrite("truth.tif", truth, photometric="minisblack")
    truth[1] += 100
    tifffile.imwrite("out.tif", truth, photometric="minisblack")
    for white, options in [(65535, []), (40000, ["--white-level", 40000])]:
        result = lowlight("score", "out.tif", "truth.tif", "--json", *options)
        assert mean_of(result)["psnr"] == pytest.approx(10 * math.log10(white**2 / (100**2 / 2)))


def test_depth_and_greyness_do_not_count_as_error(lowlight):
    tifffile.imwrite("grey.tif", np.full((12, 16), 100 * 257, np.uint16))
    assert mean_of(lowlight("score", "grey.tif", photo("a.png", 100), "--json"))["psnr"] == MAX_PSNR


def test_photos_are_compared_as_they_display(lowlight):
    stored = Image.fromarray(np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8))
    exif = Image.Exif()
    exif[0x0112] = 6
    stored.save("tagged.png", exif=exif)
    stored.transpose(Image.Transpose.ROTATE_270).save("turned.png")
    assert mean_of(lowlight("score", "tagged.png", "turned.png", "--json"))["psnr"] == MAX_PSNR

"""The bundled DEnet, on pictures made here."""

import numpy as np
import pytest
import torch
from PIL import Image

from lowlight_cli.api import Enhancer
from lowlight_cli.errors import LowlightError, UsageError
from lowlight_cli.imaging.metrics import psnr
from lowlight_cli.imaging.picture import Picture


@pytest.fixture(scope="module")
def enhance():
    return Enhancer()


@pytest.fixture(scope="module")
def dark(scene, noisy):
    return noisy(scene(160, 224) / 8, 1.5)


def roughness(image):
    return np.median(np.abs(np.diff(image.astype(float), axis=0)) + 0.3) / image.mean()


def test_a_dark_photo_comes_out_bright_and_clean(enhance, dark, scene):
    result = enhance(dark)
    assert 95 < result.mean() < 140
    assert psnr(result, scene(160, 224), 255) > 20
    assert roughness(result) < roughness(Enhancer(denoise=0)(dark)) / 2


def test_a_well_lit_photo_is_left_alone(enhance, scene):
    assert psnr(enhance(scene(160, 224)), scene(160, 224), 255) > 38


def test_a_clean_photo_is_brightened_further_than_a_noisy_one(enhance, scene, noisy):
    clean, grainy = (enhance(noisy(scene(160, 224) / 6, sigma)).mean() for sigma in (0, 2))
    assert clean > grainy + 5


def test_a_backlit_subject_is_lifted_and_its_sky_is_kept(enhance, scene):
    photo = scene(160, 224) // 4
    photo[:64] = 225
    result = enhance(photo)
    assert result[80:].mean() > 1.25 * photo[80:].mean()
    assert result[:48].max() < 250


def test_strength_and_denoise_are_independent(dark):
    np.testing.assert_array_equal(Enhancer(strength=0, denoise=0)(dark), dark)
    means = [Enhancer(strength=s)(dark).mean() for s in (0, 0.5, 1, 2)]
    assert means[0] == pytest.approx(dark.mean(), abs=0.4)
    assert all(np.diff(means) > 10)
    assert Enhancer(denoise=0)(dark).mean() == pytest.approx(means[2], abs=3)


def test_no_seams(scene, noisy):
    dark = noisy(scene(300, 420) / 8, 1.5)
    assert psnr(Enhancer(tile=96)(dark), Enhancer(tile=1024)(dark), 255) > 50


@pytest.mark.parametrize("shape", [(1, 1, 3), (3, 500, 3), (70, 90, 3), (70, 90)])
@pytest.mark.parametrize("value", [0, 12, 128, 255])
def test_flat_stays_flat_and_black_and_white_stay(enhance, shape, value):
    result = enhance(np.full(shape, value, np.uint8))
    assert result.shape == shape
    assert np.ptp(result) <= 1
    assert value not in (0, 255) or (result == value).all()


def test_a_very_dark_16_bit_photo_keeps_its_depth(enhance, scene):
    result = enhance(scene(160, 224).astype(np.uint16) * 12)
    assert result.mean() > 0.28 * 65535
    assert len(np.unique(result)) > 1000


def test_white_level_sets_the_scale(dark):
    twelve_bits = Enhancer(white_level=4080)(dark.astype(np.uint16) * 16)
    assert psnr(twelve_bits / 16, Enhancer()(dark), 255) > 45


def test_each_kind_of_image_comes_back_as_that_kind(enhance, dark, tmp_path):
    expected = enhance(dark)
    np.testing.assert_array_equal(enhance(Image.fromarray(dark)), expected)
    tensor = torch.from_numpy(dark).permute(2, 0, 1)
    np.testing.assert_array_equal(enhance(tensor[None])[0].permute(1, 2, 0), expected)
    assert psnr(enhance(tensor / 255).permute(1, 2, 0).numpy() * 255, expected, 255) > 45
    Image.fromarray(dark).save(tmp_path / "a.png")
    np.testing.assert_array_equal(
        Image.open(enhance(tmp_path / "a.png", tmp_path / "out")), expected
    )
    with pytest.raises(LowlightError, match="never overwritten"):
        enhance(tmp_path / "a.png", tmp_path / "a.png")


def test_layers_multiply_back_to_the_denoised_photo(enhance, dark):
    layers = enhance.restore(Picture.from_array(dark), layers=True).layers
    product = layers["reflectance"].to_array() / 255 * layers["illumination"].to_array()
    assert np.abs(product - Enhancer(strength=0)(dark)).mean() < 0.5
    assert layers["noise"].to_array().std() > 2


def test_a_sequence_does_not_flicker(enhance, scene):
    frames = []
    for index, jitter in enumerate([1, 1.1, 0.92, 1.05, 0.9, 1, 1.08, 0.95]):
        frame = (scene(96, 128) * jitter / 7).round().astype(np.uint8)
        if index in (3, 4):
            frame[:16, :24] = 255  # headlights
        frames.append(Picture.from_array(frame))
    exposures = enhance.steady_exposures([enhance.survey_frame(frame) for frame in frames])

    def flicker(exposures):
        results = [enhance.restore(f, exposure=e) for f, e in zip(frames, exposures, strict=True)]
        return np.abs(np.diff([r.picture.to_array()[48:].mean() for r in results])).max()

    assert flicker(exposures) < min(3, flicker([None] * len(frames)) / 4)


def test_bad_requests_name_their_cause(enhance):
    with pytest.raises(LowlightError, match="NaN"):
        enhance(np.full((8, 8), np.nan, np.float32))
    with pytest.raises(UsageError, match="strength"):
        Enhancer(strength=3)
    with pytest.raises(UsageError, match="denoise"):
        Enhancer("n2n")

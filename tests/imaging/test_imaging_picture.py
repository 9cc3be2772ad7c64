from pathlib import Path

import numpy as np
import pytest
from imaging_samples import THUMBNAIL, WIDE_PROFILE, camera_exif, gradient, mean_error, noise
from PIL import Image

from lowlight_cli.errors import LowlightError
from lowlight_cli.imaging.formats import format_of_suffix, is_image_name, output_suffix
from lowlight_cli.imaging.picture import Picture


@pytest.mark.parametrize("dtype", ["u1", "u2", ">u2", "i2", "f4"])
@pytest.mark.parametrize("shape", [(5, 6), (5, 6, 1), (5, 6, 2), (5, 6, 3), (5, 6, 4)])
def test_arrays_come_back_as_they_went_in(shape, dtype):
    array = noise(shape).astype(dtype)[::-1]
    picture = Picture.from_array(array)
    plane = picture.planes[0]
    assert plane.shape[2] in (1, 3) and plane.dtype.isnative and plane.flags.c_contiguous
    assert picture.to_array().shape == shape
    np.testing.assert_array_equal(picture.to_array(), array)


@pytest.mark.parametrize(
    "array", [np.zeros(4), np.zeros((0, 4)), np.zeros((3, 8, 8)), np.zeros((4, 4), complex)]
)
def test_what_is_not_an_image_is_refused(array):
    with pytest.raises(LowlightError, match="expected"):
        Picture.from_array(array)


def test_new_planes_must_match_the_old():
    with pytest.raises(ValueError, match="dtype"):
        Picture.from_array(gradient()).with_planes([gradient().astype(np.uint16)])


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "I;16", "I", "F"])
def test_pillow_modes_are_kept(mode):
    image = Image.fromarray(gradient()[..., 0]).convert(mode)
    result = Picture.from_pil(image).to_pil()
    assert (result.mode, result.tobytes()) == (mode, image.tobytes())


@pytest.mark.parametrize(("mode", "plain"), [("1", "L"), ("P", "RGB"), ("CMYK", "RGB")])
def test_other_pillow_modes_become_grey_or_rgb(mode, plain):
    image = Image.fromarray(gradient()).convert(mode)
    assert mean_error(Picture.from_pil(image).to_pil(), image.convert(plain)) < 1


def test_pillow_info_is_kept_without_the_thumbnail():
    image = Image.fromarray(gradient())
    image.info = {"exif": camera_exif(6), "icc_profile": WIDE_PROFILE, "dpi": (300, 300)}
    result = Picture.from_pil(image).to_pil()
    assert result.getexif()[274] == 6
    assert THUMBNAIL not in result.info["exif"]
    assert (result.info["icc_profile"], result.info["dpi"]) == (WIDE_PROFILE, (300, 300))


def test_names():
    assert all(is_image_name(Path(name)) for name in ("a.JPG", "a.Heic", "a.CR3", "a.gif", "a.mpo"))
    assert not any(is_image_name(Path(name)) for name in ("a.xmp", "a.mov", "jpg", "Thumbs.db"))
    assert [format_of_suffix(suffix) for suffix in (".JPEG", "tif", ".dng")] == [
        "jpeg",
        "tiff",
        None,
    ]


@pytest.mark.parametrize(
    ("name", "format", "suffix"),
    [
        ("a.JPEG", None, ".JPEG"),
        ("a.JPEG", "jpeg", ".JPEG"),
        ("a.png", "jpeg", ".jpg"),
        ("a.NEF", None, ".tif"),
        ("a.NEF", "png", ".png"),
    ],
)
def test_output_suffix(name, format, suffix):
    assert output_suffix(Path(name), format) == suffix

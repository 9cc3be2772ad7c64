import struct
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import imagecodecs
import numpy as np
import pytest
from imaging_samples import (
    encoded,
    gradient,
    mean_error,
    noise,
    rewritten,
    round_trip,
    saved,
    with_chunk,
)
from PIL import Image, JpegImagePlugin

from lowlight_cli.imaging.codecs.heif_container import Container
from lowlight_cli.imaging.formats import OUTPUT_FORMATS
from lowlight_cli.imaging.picture import Picture
from lowlight_cli.imaging.read import read_picture

DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]


@pytest.fixture(params=OUTPUT_FORMATS)
def format(request):
    if request.param == "heic":
        pytest.importorskip("pillow_heif")
    return request.param


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(
    ("lossless", "dtype"), [("png", "u1"), ("png", "u2"), *(("tiff", dtype) for dtype in DTYPES)]
)
def test_any_size_dtype_and_channel_count_comes_back_exact(tmp_path, lossless, dtype, channels):
    random = np.random.default_rng([channels, DTYPES.index(dtype)])
    for size in [(1, 1), (3, 4), (1, 7), (7, 1), *random.integers(1, 40, (3, 2))]:
        pixels = noise((*size, channels), dtype, seed=random.integers(1000))
        result = round_trip(Picture.from_array(pixels), tmp_path, format=lossless)
        np.testing.assert_array_equal(result.to_array(), pixels, strict=True)


@pytest.mark.parametrize(
    ("size", "level"), [((1, 1), 255), ((3, 5000), 0), ((17, 31), 90), ((31, 1), 0)]
)
def test_flat_pictures_of_odd_sizes_stay_flat(tmp_path, format, size, level):
    pixels = np.full((*size, 3), level, np.uint8)
    result = round_trip(Picture.from_array(pixels), tmp_path, format=format)
    assert result.format == format
    assert result.planes[0].shape[:2] == size
    assert np.abs(result.planes[0].astype(int) - level).max() <= 1


def test_grey_stays_grey(tmp_path, format):
    grey = gradient()[..., :1]
    result = round_trip(Picture.from_array(grey), tmp_path, format=format)
    assert mean_error(result.planes[0], grey) < 2


@pytest.mark.parametrize("channels", [2, 4])
def test_alpha_is_bit_identical(tmp_path, format, channels):
    if format == "jpeg":
        pytest.skip("JPEG has no alpha")
    pixels = noise((21, 33, channels))
    result = round_trip(Picture.from_array(pixels), tmp_path, format=format, quality=50)
    np.testing.assert_array_equal(result.alphas[0], pixels[..., -1])


@pytest.mark.parametrize("bits", [10, 12])
@pytest.mark.parametrize("deep", ["avif", "heic"])
def test_avif_and_heic_keep_their_depth(tmp_path, deep, bits):
    if deep == "heic":
        pytest.importorskip("pillow_heif")
    colour = gradient().astype(np.uint16) << (bits - 8)
    alpha = noise(colour.shape[:2], np.uint16) >> (16 - bits)
    picture = replace(Picture.from_array(np.dstack([colour, alpha])), white=2.0**bits - 1)
    result = round_trip(picture, tmp_path, format=deep)
    assert result.white == 2**bits - 1
    assert mean_error(result.planes[0], colour) < result.white / 100
    np.testing.assert_array_equal(result.alphas[0], alpha)


@pytest.mark.parametrize("target", ["png", "tiff"])
def test_ten_bits_are_spread_over_sixteen(tmp_path, target):
    data = imagecodecs.avif_encode(np.full((8, 8), 1023, np.uint16), bitspersample=10, speed=10)
    result = read_picture(rewritten(saved(tmp_path / "a.avif", data), format=target))
    assert result.white == result.planes[0].min() == 65535


def test_avif_padding_is_cropped_away(tmp_path):
    container = Container(encoded(gradient(), "AVIF", quality=95), "AVIF")
    aperture = struct.pack(">8i", 39, 1, 23, 1, -1, 2, -1, 2)
    container._add_property(b"clap", aperture, 0x8000)  # no encoder here writes one
    result = read_picture(saved(tmp_path / "a.avif", container.to_bytes()))
    assert mean_error(result.planes[0], gradient()[:23, :39]) < 2


@pytest.mark.parametrize("real", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "BMP", "GIF"])
def test_content_decides_the_format_not_the_suffix(tmp_path, real):
    source = saved(tmp_path / "lying.JPG", encoded(gradient(), real))
    assert read_picture(source).format == real.lower()
    with Image.open(rewritten(source)) as result:
        assert result.format == real
        assert mean_error(result.convert("RGB"), gradient()) < 5


def test_jpeg_is_written_at_quality_95_without_subsampling(tmp_path):
    source = saved(tmp_path / "a.jpg", encoded(gradient(), "JPEG", progressive=True, quality=60))
    reference = saved(tmp_path / "b.jpg", encoded(gradient(), "JPEG", quality=95))
    with Image.open(rewritten(source)) as result, Image.open(reference) as expected:
        assert result.quantization == expected.quantization
        assert JpegImagePlugin.get_sampling(result) == 0


@pytest.mark.parametrize("lossy", ["jpeg", "webp", "avif"])
def test_quality_sets_the_size(tmp_path, lossy):
    source = saved(tmp_path / "a.png", encoded(noise((32, 32, 3)), "PNG"))
    low, high = (rewritten(source, format=lossy, quality=q).stat().st_size for q in (20, 95))
    assert low < high


def test_mpo_is_its_first_frame(tmp_path):
    second = Image.fromarray(255 - gradient())
    data = encoded(gradient(), "MPO", save_all=True, append_images=[second])
    source = saved(tmp_path / "a.mpo", data)
    assert "first frame" in read_picture(source).notes[0]
    with Image.open(rewritten(source)) as result:
        assert result.format == "JPEG"
        assert mean_error(result, gradient()) < 4


@pytest.mark.parametrize("container", ["JPEG", "TIFF"])
def test_cmyk_becomes_srgb(tmp_path, container):
    Image.fromarray(gradient()).convert("CMYK").save(tmp_path / "a", container)
    assert "CMYK" in read_picture(tmp_path / "a").notes[0]
    with Image.open(rewritten(tmp_path / "a")) as result:
        assert result.mode == "RGB"
        assert mean_error(result, gradient()) < 3


@pytest.mark.parametrize("container", ["WEBP", "AVIF"])
def test_lossless_stays_lossless(tmp_path, container):
    pixels = noise((20, 30, 4))
    if container == "WEBP":
        data = encoded(pixels, container, lossless=True, exact=True)
    else:
        data = imagecodecs.avif_encode(pixels, 100, speed=10)
    result = read_picture(rewritten(saved(tmp_path / "a", data)))
    np.testing.assert_array_equal(result.to_array(), pixels)


@pytest.mark.parametrize("container", ["PNG", "GIF"])
def test_palette_transparency_becomes_alpha(tmp_path, container):
    Image.fromarray(gradient()).quantize(16).save(tmp_path / "a", container, transparency=3)
    with Image.open(tmp_path / "a") as source, Image.open(rewritten(tmp_path / "a")) as result:
        expected, actual = (np.array(image.convert("RGBA")) for image in (source, result))
    np.testing.assert_array_equal(actual[..., 3], expected[..., 3])
    np.testing.assert_array_equal(actual[expected[..., 3] > 0], expected[expected[..., 3] > 0])


def test_a_grey_palette_is_grey(tmp_path):
    Image.fromarray(gradient()[..., 0]).convert("P").save(tmp_path / "a.png")
    assert read_picture(tmp_path / "a.png").planes[0].shape[2] == 1


def test_gamma_is_declared_again_but_never_applied(tmp_path):
    data = with_chunk(encoded(gradient(), "PNG"), b"gAMA", (100000).to_bytes(4))
    with Image.open(rewritten(saved(tmp_path / "a.png", data))) as result:
        assert result.info["gamma"] == 1
        np.testing.assert_array_equal(result, gradient())


def test_threads_read_side_by_side(tmp_path):
    names = ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "BMP"]
    paths = [saved(tmp_path / name, encoded(gradient(), name)) for name in names]
    with ThreadPoolExecutor(4) as pool:
        pictures = list(pool.map(read_picture, paths * 4))
    assert all(mean_error(picture.planes[0], gradient()) < 5 for picture in pictures)

import struct
import subprocess
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from imaging_samples import (
    encoded,
    gradient,
    noise,
    png_chunk,
    rewritten,
    saved,
    with_chunk,
    with_segment,
)
from PIL import Image

from lowlight_cli.errors import LowlightError
from lowlight_cli.imaging.formats import OUTPUT_FORMATS
from lowlight_cli.imaging.picture import Picture
from lowlight_cli.imaging.read import check_header, read_picture
from lowlight_cli.imaging.write import write_picture


@pytest.fixture(params=[*OUTPUT_FORMATS, "gif"])
def format(request):
    if request.param == "heic":
        pytest.importorskip("pillow_heif")
    return request.param


@pytest.fixture
def photo(tmp_path, format):
    write_picture(Picture.from_array(noise((40, 50, 3))), tmp_path / "photo", format=format)
    return tmp_path / "photo"


def assert_refused(path, cause, **options):
    for function in (check_header, read_picture):
        with pytest.raises(LowlightError, match=cause) as caught:
            function(path, **options)
        assert str(path) not in str(caught.value)


def test_empty_missing_and_foreign_files_name_their_cause(tmp_path):
    assert_refused(saved(tmp_path / "a.jpg", b""), "empty")
    assert_refused(saved(tmp_path / "a.jpg", b"<html>Not found</html>"), "not an image")
    assert_refused(saved(tmp_path / "a.heic", b"\0\0\0\x10ftypisom\0\0\0\0"), "not an image")
    assert_refused(tmp_path / "missing.png", "no such file")


@pytest.mark.parametrize("kept", [0.02, 0.3, 0.6, 0.95])
def test_truncated_files_are_refused_in_one_line(photo, kept, capfd):
    data = photo.read_bytes()
    with pytest.raises(LowlightError, match="truncated") as caught:
        read_picture(saved(photo, data[: int(len(data) * kept)]))
    assert "\n" not in str(caught.value)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "options", [{"metadata": None}, {"compression": "zlib"}, {"imagej": True, "truncate": True}]
)
def test_a_truncated_stack_is_not_taken_for_a_shorter_one(tmp_path, options):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, noise((6, 40, 40)), **options)
    assert_refused(saved(path, path.read_bytes()[:5000]), "truncated")


def test_the_pixel_limit_holds_for_every_format(photo):
    check_header(photo, max_pixels=10_000)
    assert_refused(photo, "max-pixels", max_pixels=1999)


def test_a_header_claiming_ten_gigapixels_is_refused(tmp_path):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", 100_000, 100_000, 8, 2, 0, 0, 0))
    png = encoded(gradient(), "PNG")
    assert_refused(saved(tmp_path / "a.png", png[:8] + header + png[33:]), "10,000,000,000 pixels")


@pytest.mark.parametrize("container", ["GIF", "PNG", "WEBP", "AVIF"])
def test_animations_are_refused_by_name(tmp_path, container):
    second = Image.fromarray(255 - gradient())
    data = encoded(gradient(), container, save_all=True, append_images=[second])
    assert_refused(saved(tmp_path / "a", data), f"(?i)animated {container}")
    with Image.open(tmp_path / "a") as image, pytest.raises(LowlightError, match="animated"):
        Picture.from_pil(image)


@pytest.mark.parametrize(("transfer", "name"), [(16, "PQ"), (18, "HLG")])
def test_hdr_is_refused_by_name(tmp_path, transfer, name):
    codes = bytes([9, transfer, 0, 1])
    profile = bytes(128) + struct.pack(">I4sII4s4x", 1, b"cicp", 144, 12, b"cicp") + codes
    for data in (
        imagecodecs.avif_encode(gradient(), speed=10, primaries=9, transfer=transfer),
        with_chunk(encoded(gradient(), "PNG"), b"cICP", codes),
        encoded(gradient(), "JPEG", icc_profile=profile),
    ):
        assert_refused(saved(tmp_path / "a", data), name)


def test_unusual_tiff_colour_is_refused_by_name(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", gradient(), photometric="cielab")
    assert_refused(tmp_path / "a.tif", "CIELAB")


def test_a_conversion_that_would_lose_pixels_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", noise((5, 9, 7)))
    with pytest.raises(LowlightError, match="5 planes"):
        rewritten(tmp_path / "stack.tif", format="png")
    for pixels, target, cause in (
        (noise((9, 7, 4)), "jpeg", "transparency"),
        (noise((1, 20_000)), "webp", "16383"),
    ):
        with pytest.raises(LowlightError, match=cause):
            write_picture(Picture.from_array(pixels), tmp_path / "out", format=target)
    assert [path.name for path in tmp_path.iterdir()] == ["stack.tif"]


def test_opaque_alpha_does_not_stand_in_the_way_of_jpeg(tmp_path):
    picture = Picture.from_array(np.full((8, 8, 4), 255, np.uint8))
    assert write_picture(picture, tmp_path / "out", format="jpeg") == ()


def test_lost_depth_and_range_are_said(tmp_path):
    picture = Picture.from_array(np.array([[-1, 0.5, 2]], np.float32))
    depth, clipping = write_picture(picture, tmp_path / "out", format="png")
    assert "16 bits" in depth and "clipped" in clipping
    assert read_picture(tmp_path / "out").planes[0].ravel().tolist() == [0, 32768, 65535]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_raises(format):
    with pytest.raises(OSError):
        write_picture(Picture.from_array(gradient()), Path("/dev/full"), format=format)


def test_libraries_stay_quiet_and_torch_stays_out(tmp_path):
    cut_exif = b"Exif\0\0II*\0\x08\0\0\0\x09\0cut"
    without_jfif = encoded(gradient(), "JPEG").replace(b"JFIF", b"NONE")
    saved(tmp_path / "a.jpg", with_segment(without_jfif, 0xE1, cut_exif))
    saved(tmp_path / "b.png", with_chunk(encoded(gradient(), "PNG"), b"iCCP", b"x\0\0junk"))
    tifffile.imwrite(tmp_path / "c.tif", gradient(), description='{"shape": [9]}', metadata=None)
    script = (
        "import sys; import lowlight_cli.imaging.formats; assert 'numpy' not in sys.modules\n"
        "from lowlight_cli.imaging import compare, read, write\n"
        "for path in sys.argv[1:]: read.read_picture(path)\n"
        "assert not {'torch', 'rawpy', 'pillow_heif'} & sys.modules.keys()"
    )
    result = subprocess.run(
        [sys.executable, "-c", script, *tmp_path.iterdir()], capture_output=True
    )
    assert (result.returncode, result.stderr) == (0, b"")

import sys

import numpy as np
import pytest
import tifffile
from imaging_samples import (
    WIDE_PROFILE,
    camera_exif,
    encoded,
    gradient,
    mean_error,
    noise,
    rewritten,
    saved,
)
from PIL import Image

from lowlight_cli.errors import LowlightError
from lowlight_cli.imaging.codecs import raw
from lowlight_cli.imaging.picture import Picture
from lowlight_cli.imaging.read import check_header, read_picture
from lowlight_cli.imaging.write import write_picture


@pytest.fixture
def dng(tmp_path):
    """As cameras write it: a thumbnail first, the sensor data below, held on its side."""
    main = [(271, 2, 0, "Cam"), (274, 3, 1, 6), (50706, 1, 4, (1, 4, 0, 0))]
    sensor = [(33421, 3, 2, (2, 2)), (33422, 1, 4, (0, 1, 1, 2)), (50717, 3, 1, 4095)]
    with tifffile.TiffWriter(tmp_path / "a.DNG", shaped=False) as writer:
        writer.write(gradient(6, 8), subfiletype=1, subifds=1, extratags=main)
        writer.write(200 + noise((48, 64)).astype(np.uint16), photometric="cfa", extratags=sensor)
    return tmp_path / "a.DNG"


def test_raw_comes_out_as_an_upright_16_bit_tiff_exposed_as_shot(dng):
    pytest.importorskip("rawpy")
    with tifffile.TiffFile(rewritten(dng)) as result:
        page = result.pages[0]
        assert (page.shape, page.dtype) == ((64, 48, 3), np.uint16)
        assert (page.tags["Make"].value, page.tags["Orientation"].value) == ("Cam", 1)
        assert 0.2 < page.asarray().mean() / 65535 < 0.4


def test_truncated_raw_is_refused_quietly(dng, capfd):
    pytest.importorskip("rawpy")
    with pytest.raises(LowlightError, match="truncated"):
        read_picture(saved(dng, dng.read_bytes()[:-2000]))
    assert capfd.readouterr().err == ""


def test_exif_is_found_in_raw_files_that_are_not_tiff():
    block = camera_exif()[6:]
    cr3 = b"\0\0\0\x18ftypcrx ....CMT1" + block + b"....CMT2" + block
    raf = b"FUJIFILM".ljust(84) + (88).to_bytes(4) + encoded(gradient(), "JPEG", exif=camera_exif())
    for data in (cr3, raf):
        found = Image.Exif()
        found.load(raw._read_metadata(data).exif)
        assert found[271] == "Cam" and found.get_ifd(34665)


def test_raw_under_another_name_is_not_taken_for_its_thumbnail(dng):
    with pytest.raises(LowlightError, match="RAW"):
        read_picture(dng.rename(dng.with_suffix(".tif")))


def test_a_jpeg_under_a_raw_name_is_read_and_written_as_its_new_suffix_says(tmp_path):
    picture = read_picture(saved(tmp_path / "a.dng", encoded(gradient(), "JPEG")))
    assert picture.format == "tiff"


def test_heic_from_another_writer(tmp_path):
    pillow_heif = pytest.importorskip("pillow_heif")
    images = pillow_heif.from_pillow(Image.fromarray(gradient(130, 150)))
    images.add_from_pillow(Image.fromarray(gradient()))
    images.save(tmp_path / "a.heic", tile_size=64, enc_params={"preset": "ultrafast"})
    picture = read_picture(tmp_path / "a.heic")
    assert mean_error(picture.planes[0], gradient(130, 150)) < 4
    assert "primary image" in picture.notes[0]


def test_a_heic_of_several_tiles_keeps_its_profile_and_orientation(tmp_path):
    pillow_heif = pytest.importorskip("pillow_heif")
    data = encoded(gradient(75, 601), "PNG", exif=camera_exif(6), icc_profile=WIDE_PROFILE)
    result = rewritten(rewritten(saved(tmp_path / "a.png", data), format="heic"))
    image = pillow_heif.open_heif(result)
    assert image.info["icc_profile"] == WIDE_PROFILE
    assert mean_error(image, np.rot90(gradient(75, 601), -1)) < 2


def test_a_missing_extra_gives_the_install_command(dng, tmp_path, monkeypatch):
    write_picture(Picture.from_array(gradient()), tmp_path / "a.avif", format="avif")
    heif = (tmp_path / "a.avif").read_bytes().replace(b"avif", b"heic")
    monkeypatch.setitem(sys.modules, "rawpy", None)
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    for path, extra in ((dng, "raw"), (saved(tmp_path / "a.heic", heif), "heic")):
        with pytest.raises(LowlightError, match=rf'pip install "lowlight-cli\[{extra}\]"'):
            check_header(path)

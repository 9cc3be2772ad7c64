import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from imaging_samples import (
    IPTC,
    MAKER_NOTE,
    THUMBNAIL,
    WIDE_PROFILE,
    XMP,
    camera_exif,
    encoded,
    gradient,
    mean_error,
    rewritten,
    saved,
    with_chunk,
    with_segment,
)
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from lowlight_cli.imaging import exif
from lowlight_cli.imaging.ifd import Entry, Tag, Type
from lowlight_cli.imaging.orientation import upright
from lowlight_cli.imaging.read import read_picture
from lowlight_cli.imaging.write import write_picture


@pytest.fixture(params=["jpeg", "png", "tiff", "webp", "avif", "heic"])
def format(request):
    if request.param == "heic":
        pytest.importorskip("pillow_heif")
    return request.param


@pytest.fixture
def photo(tmp_path):
    data = encoded(
        gradient(), "JPEG", exif=camera_exif(6), xmp=XMP, icc_profile=WIDE_PROFILE, dpi=(300, 300)
    )
    resources = b"".join(
        b"8BIM" + struct.pack(">HHI", code, 0, len(body)) + body + bytes(len(body) % 2)
        for code, body in ((0x0404, IPTC), (0x040C, THUMBNAIL))
    )
    return saved(tmp_path / "a.jpg", with_segment(data, 0xED, b"Photoshop 3.0\0" + resources))


def shown(path, format):
    """What an independent viewer displays."""
    if format == "heic":
        return np.asarray(pytest.importorskip("pillow_heif").open_heif(path))
    with Image.open(path) as image:
        return np.array(ImageOps.exif_transpose(image))


def test_metadata_survives_conversion_and_a_second_pass(photo, format):
    metadata = read_picture(rewritten(rewritten(photo, format=format))).metadata
    reader, root = exif.read_root(metadata.exif)
    note = reader.directory(reader.number(root, Tag.EXIF))[Tag.MAKER_NOTE]
    assert (note.value, note.offset) == (MAKER_NOTE, 80)
    assert (metadata.xmp, metadata.icc) == (XMP, WIDE_PROFILE)
    assert metadata.iptc == (b"" if format in ("webp", "avif") else IPTC)
    assert (metadata.dpi or exif.dpi(metadata.exif)) == pytest.approx((300, 300), abs=0.1)


@pytest.mark.parametrize("target", ["jpeg", "png", "tiff", "webp", "avif"])
def test_pillow_finds_the_metadata(photo, target):
    with Image.open(rewritten(photo, format=target)) as image:
        assert image.info["icc_profile"] == WIDE_PROFILE
        assert image.info["xmp"] == XMP
        assert image.getexif()[271] == "Cam"
        assert image.getexif().get_ifd(Tag.EXIF)[Tag.MAKER_NOTE] == MAKER_NOTE


def test_stale_thumbnails_are_gone(photo, format):
    assert photo.read_bytes().count(THUMBNAIL) == 2
    result = rewritten(photo, format=format)
    assert THUMBNAIL not in result.read_bytes()
    reader, _ = exif.read_root(read_picture(result).metadata.exif)
    assert reader.offset_at(reader.link_position(reader.first)) == 0


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("target", ["jpeg", "png", "tiff", "webp", "avif", "heic", "bmp"])
def test_every_orientation_displays_as_it_did(tmp_path, target, orientation):
    if target == "heic":
        pytest.importorskip("pillow_heif")
    source = saved(
        tmp_path / "a.png", encoded(gradient(25, 41), "PNG", exif=camera_exif(orientation))
    )
    once = rewritten(source, format=target)
    for result in (once, rewritten(once)):
        assert mean_error(shown(result, target), shown(source, "png")) < 4
    picture = read_picture(once)
    assert picture.metadata.orientation == (1 if target == "bmp" else orientation)
    assert (
        mean_error(upright(picture.planes[0], picture.metadata.orientation), shown(source, "png"))
        < 4
    )


def test_stripping_leaves_only_colour_and_orientation(photo, format):
    result = rewritten(rewritten(photo, format=format), strip_metadata=True)
    assert not any(part in result.read_bytes() for part in (MAKER_NOTE, b"Cam\0", XMP, IPTC))
    metadata = read_picture(result).metadata
    assert (metadata.icc, metadata.orientation, metadata.dpi) == (WIDE_PROFILE, 6, None)
    reader, root = exif.read_root(metadata.exif)
    assert reader.directory(reader.number(root, Tag.EXIF)).keys() == {40961}  # the colour space


def test_what_the_target_cannot_hold_is_said(photo, tmp_path):
    picture = read_picture(photo)
    assert write_picture(picture, tmp_path / "out") == ()
    assert write_picture(picture, tmp_path / "out", format="webp") == (
        "IPTC cannot be kept in WebP",
    )
    assert len(write_picture(picture, tmp_path / "out", format="bmp")) == 4


def test_a_gain_map_and_a_video_are_mentioned_and_no_longer_announced(tmp_path):
    packet = (
        b'<rdf:Description hdrgm:Version="1.0" GCamera:MotionPhoto="1" dc:format="x">'
        b"<Container:Directory><rdf:Seq/></Container:Directory>"
        b"<xmp:Thumbnails>old</xmp:Thumbnails></rdf:Description>"
    )
    source = saved(tmp_path / "a.jpg", encoded(gradient(), "JPEG", xmp=packet))
    gain_map, video = read_picture(source).notes
    assert "gain map" in gain_map and "video" in video
    with Image.open(rewritten(source)) as result:
        assert result.info["xmp"] == b'<rdf:Description dc:format="x"></rdf:Description>'


def test_jpeg_keeps_comments_vendor_segments_and_long_profiles(tmp_path):
    profile = WIDE_PROFILE + bytes(100_000)
    data = encoded(gradient(), "JPEG", comment=b"at dusk", icc_profile=profile)
    source = saved(tmp_path / "a.jpg", with_segment(data, 0xE6, b"GoPro\0telemetry"))
    with Image.open(rewritten(source)) as result:
        assert (result.info["comment"], result.info["icc_profile"]) == (b"at dusk", profile)
        assert result.app["APP6"] == b"GoPro\0telemetry"


def test_blocks_too_long_for_jpeg_are_cut_down_with_a_note(tmp_path):
    note = {Tag.MAKER_NOTE: Entry(Type.UNDEFINED, bytes(70_000))}
    block = exif.from_directories({271: Entry(Type.ASCII, b"Cam\0")}, {Tag.EXIF: note}, "<")
    data = encoded(gradient(), "WEBP", exif=block, xmp=XMP * 1000)
    picture = read_picture(saved(tmp_path / "a.webp", data))
    maker_note, packet = write_picture(picture, tmp_path / "out", format="jpeg")
    assert "maker note" in maker_note and "XMP" in packet
    with Image.open(tmp_path / "out") as result:
        assert result.getexif()[271] == "Cam"


def test_png_keeps_text_and_colour_chunks(tmp_path):
    text = PngImagePlugin.PngInfo()
    text.add_text("parameters", "steps 20", zip=True)
    text.add_itxt("Title", "夜")
    text.add(b"sRGB", b"\0")
    source = saved(tmp_path / "a.png", encoded(gradient(), "PNG", pnginfo=text))
    with Image.open(rewritten(source)) as result:
        assert result.info == {"parameters": "steps 20", "Title": "夜", "srgb": 0}
    with Image.open(rewritten(source, strip_metadata=True)) as result:
        assert result.info == {"srgb": 0}


def test_exif_in_a_png_text_chunk_is_found(tmp_path):
    block = camera_exif(8)
    text = f"\nexif\n{len(block):8}\n{block.hex()}\ntrailing junk".encode()
    data = with_chunk(
        encoded(gradient(), "PNG"), b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(text)
    )
    assert read_picture(saved(tmp_path / "a.png", data)).metadata.orientation == 8


def test_wide_gamut_declared_by_codes_becomes_a_profile(tmp_path):
    data = imagecodecs.avif_encode(gradient(), speed=10, primaries=12, transfer=13)
    source = saved(tmp_path / "a.avif", data)
    assert read_picture(rewritten(source)).metadata.cicp == (12, 13)
    with Image.open(rewritten(source, format="jpeg")) as result:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(result.info["icc_profile"])).profile
    assert profile.red_colorant[0] == pytest.approx((0.515, 0.241, 0), abs=0.002)  # Display P3


@pytest.mark.parametrize("channels", [1, 3])
def test_png_gamma_becomes_a_profile(tmp_path, channels):
    linear = encoded(np.full((8, 8, channels), 55, np.uint8).squeeze(), "PNG")
    source = saved(tmp_path / "a.png", with_chunk(linear, b"gAMA", (100000).to_bytes(4)))
    with Image.open(rewritten(source, format="jpeg")) as result:
        own, srgb = io.BytesIO(result.info["icc_profile"]), ImageCms.createProfile("sRGB")
        displayed = ImageCms.profileToProfile(result, own, srgb, outputMode="RGB")
    assert displayed.getpixel((0, 0)) == pytest.approx((128, 128, 128), abs=2)


@pytest.mark.parametrize("seed", range(4))
def test_damaged_exif_does_not_cost_the_photo(tmp_path, seed):
    random = np.random.default_rng(seed)
    for _ in range(10):
        block = np.frombuffer(camera_exif(6), np.uint8).copy()
        block[random.integers(10, 150, 6)] = random.integers(0, 256, 6)
        data = with_chunk(encoded(gradient(), "PNG"), b"eXIf", block.tobytes())
        source = saved(tmp_path / "a.png", data)
        for options in ({}, {"strip_metadata": True}, {"format": "tiff"}):
            result = read_picture(rewritten(source, **options))
            np.testing.assert_array_equal(result.planes[0], gradient())

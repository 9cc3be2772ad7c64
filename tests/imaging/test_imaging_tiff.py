import numpy as np
import pytest
import tifffile
from imaging_samples import gradient, noise, rewritten
from PIL import Image

from lowlight_cli.imaging.read import read_picture
from lowlight_cli.imaging.write import write_picture


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def assert_same_series(path, result):
    with tifffile.TiffFile(path) as old, tifffile.TiffFile(result) as new:
        for before, after in zip(old.series, new.series, strict=True):
            assert (after.axes, after.kind) == (before.axes, before.kind)
            assert after.keyframe.photometric == before.keyframe.photometric
            assert after.keyframe.resolution == before.keyframe.resolution
            np.testing.assert_array_equal(after.asarray(), before.asarray(), strict=True)


STACKS = {
    "imagej": ((2, 3, 2, 9, 7), "u2", 12, {"imagej": True, "metadata": {"axes": "TZCYX"}}),
    "imagej, big-endian": ((3, 9, 7), "f4", 3, {"imagej": True, "byteorder": ">"}),
    "imagej, colour": ((2, 9, 7, 3), "u1", 2, {"imagej": True}),
    "imagej, one directory": ((5, 9, 7), "u2", 5, {"imagej": True, "truncate": True}),
    "ome": ((2, 5, 9, 7), "i2", 10, {"ome": True, "metadata": {"axes": "CZYX"}}),
    "ome, planar colour": ((2, 3, 9, 7), "u2", 2, {"ome": True, "photometric": "rgb"}),
    "shaped": ((2, 5, 9, 7), "f8", 10, {"metadata": {"axes": "TZYX"}, "compression": "zlib"}),
    "shaped, one directory": ((5, 9, 7), "u1", 5, {"truncate": True}),
    "plain pages": ((5, 9, 7), "u2", 5, {"metadata": None, "compression": "lzw"}),
    "planar": ((3, 9, 7), "u2", 1, {"photometric": "rgb", "planarconfig": "separate"}),
    "channels": ((9, 7, 5), "u2", 5, {"photometric": "minisblack", "planarconfig": "contig"}),
    "planar channels": ((2, 9, 7), "f4", 2, {"photometric": "minisblack", "planarconfig": 2}),
    "tiled bigtiff": ((40, 40, 3), "u1", 1, {"tile": (16, 16), "bigtiff": True}),
    "spare channels": ((9, 7, 5), "u1", 1, {"photometric": "rgb", "extrasamples": (2, 0)}),
    "min is white": ((9, 7), "u2", 1, {"photometric": "miniswhite"}),
}


@pytest.mark.parametrize("strip_metadata", [False, True])
@pytest.mark.parametrize("kind", STACKS)
def test_axes_shape_and_pixel_size_are_kept(path, kind, strip_metadata):
    shape, dtype, plane_count, options = STACKS[kind]
    resolution = None if kind == "plain pages" else (2.5, 2.5)
    tifffile.imwrite(path, noise(shape, dtype), resolution=resolution, **options)
    planes = read_picture(path).planes
    assert len(planes) == plane_count
    assert all(plane.dtype == dtype and plane.shape[2] in (1, 3) for plane in planes)
    assert_same_series(path, rewritten(path, strip_metadata=strip_metadata))


def test_imagej_gets_its_labels_and_one_run_of_new_pixels(path):
    stack = noise((3, 9, 7), np.uint16)
    details = {"axes": "ZYX", "spacing": 0.5, "unit": "um", "Labels": ["a", "b", "c"]}
    tifffile.imwrite(path, stack, imagej=True, byteorder=">", metadata=details)
    picture = read_picture(path)
    write_picture(picture.with_planes([~p for p in picture.planes]), path.with_name("out"))
    with tifffile.TiffFile(path) as old, tifffile.TiffFile(path.with_name("out")) as new:
        assert new.imagej_metadata == old.imagej_metadata
        offsets = [page.dataoffsets[0] for page in new.pages]
        assert list(np.diff(offsets)) == [stack[0].nbytes] * 2
        np.testing.assert_array_equal(new.asarray(), ~stack)


def test_stripping_ome_removes_names_but_not_the_pixel_size(path):
    details = {"axes": "ZYX", "Name": "patient 7", "Description": "biopsy", "PhysicalSizeX": 0.25}
    tifffile.imwrite(path, noise((5, 9, 7)), ome=True, metadata=details)
    data = rewritten(path, strip_metadata=True).read_bytes()
    assert b'PhysicalSizeX="0.25"' in data
    assert b"patient" not in data and b"biopsy" not in data


def test_pages_may_differ_in_size_colour_and_depth(path):
    with tifffile.TiffWriter(path) as writer:
        for shape, dtype in (((9, 7, 4), "u1"), ((5, 6), "u2"), ((8, 8), "i2"), ((6, 5), "f4")):
            writer.write(noise(shape, dtype), metadata=None)
    assert len(read_picture(path).planes) == 4
    assert_same_series(path, rewritten(path))


def test_a_thumbnail_page_is_dropped(path):
    with tifffile.TiffWriter(path) as writer:
        writer.write(gradient(), metadata=None)
        writer.write(gradient(6, 10), subfiletype=1, metadata=None)
    assert len(read_picture(path).planes) == 1


@pytest.mark.parametrize(
    ("dtype", "options", "white"),
    [
        ("u2", {}, 65535),
        ("u2", {"bitspersample": 12}, 4095),
        ("u2", {"extratags": [(281, 3, 1, 4095)]}, 4095),
        ("u2", {"extratags": [(281, 3, 1, 1023)]}, 65535),  # the values say otherwise
        ("u2", {"ome": True, "metadata": {"SignificantBits": 12}}, 4095),
        ("i2", {}, 32767),
        ("f4", {}, 1),
    ],
)
def test_white_is_that_of_the_declared_depth(path, dtype, options, white):
    tifffile.imwrite(path, (noise((9, 7), np.uint16) >> 4).astype(dtype), **options)
    assert read_picture(path).white == read_picture(rewritten(path)).white == white
    assert_same_series(path, rewritten(path))


def test_min_is_white_is_read_as_it_displays(path):
    tifffile.imwrite(path, np.full((4, 5), 250, np.uint8), photometric="miniswhite")
    assert read_picture(path).planes[0].max() == 5


def test_min_is_white_channels_are_planes_too(path):
    tifffile.imwrite(path, noise((9, 7, 3)), photometric="miniswhite", planarconfig="contig")
    assert len(read_picture(path).planes) == 3
    assert_same_series(path, rewritten(path))


def test_a_recorded_shape_does_not_outlive_cmyk(path):
    tifffile.imwrite(path, noise((9, 7, 4), np.uint16), photometric="separated")
    with tifffile.TiffFile(rewritten(path)) as result:
        assert not result.is_shaped
        assert (result.series[0].shape, result.series[0].dtype) == ((9, 7, 3), np.uint16)


def test_associated_alpha_is_processed_straight_and_stored_associated(path):
    alpha = noise((9, 7, 1), np.uint16) | 1
    pixels = np.dstack([np.rint(noise((9, 7, 3)) / 255 * alpha).astype(np.uint16), alpha])
    tifffile.imwrite(path, pixels, extrasamples=["assocalpha"])
    assert read_picture(path).planes[0].mean() == pytest.approx(noise((9, 7, 3)).mean() * 257, 0.01)
    assert_same_series(path, rewritten(path))


def test_a_false_colour_table_stays_a_table(path):
    table = np.zeros((3, 256), np.uint16)
    table[1] = np.arange(256) * 257
    tifffile.imwrite(path, noise((9, 7)), imagej=True, colormap=table)
    np.testing.assert_array_equal(read_picture(path).planes[0][..., 0], noise((9, 7)))
    with tifffile.TiffFile(rewritten(path)) as result:
        np.testing.assert_array_equal(result.pages[0].colormap, table)


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("P", None), ("1", "group4"), ("RGB", "jpeg"), ("YCbCr", "jpeg"), ("LA", "packbits")],
)
def test_other_writers_kinds_look_the_same(path, mode, compression):
    Image.fromarray(gradient()).convert(mode).save(path, compression=compression)
    with Image.open(path) as source, Image.open(rewritten(path)) as result:
        np.testing.assert_allclose(result.convert("RGBA"), source.convert("RGBA"), atol=2)

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from imaging_samples import gradient, noise

from lowlight_cli.imaging.compare import comparison_sheet
from lowlight_cli.imaging.picture import Picture


def sheet_of(before, after=None):
    return comparison_sheet(before, after or before).planes[0]


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((1, 1), "u1"), ((3, 5000, 3), "u2"), ((900, 2, 2), "i2"), ((300, 700, 4), "f4")],
)
def test_any_picture_gives_an_8_bit_sheet(shape, dtype):
    sheet = sheet_of(Picture.from_array(noise(shape, dtype)))
    assert (sheet.dtype, sheet.shape[2]) == (np.uint8, 3)


def test_before_is_left_and_the_detail_is_cropped_at_full_size():
    after = np.full((1024, 1024, 3), 120, np.uint8)
    after[256:512, 512:768] = noise((256, 256, 3))
    sheet = sheet_of(Picture.from_array(after // 8), Picture.from_array(after))
    crops = sheet[-264:-8]
    np.testing.assert_array_equal(crops[:, 8:264], after[256:512, 512:768] // 8)
    np.testing.assert_array_equal(crops[:, 808:1064], after[256:512, 512:768])


def test_the_sheet_is_upright():
    stored = Picture.from_array(np.rot90(gradient()))
    stored = replace(stored, metadata=stored.metadata.with_orientation(6))
    np.testing.assert_array_equal(sheet_of(stored), sheet_of(Picture.from_array(gradient())))


def test_a_stack_of_faint_measurements_is_stretched_to_be_seen():
    plane = gradient()[..., :1].astype(np.uint16)
    stack = Picture([plane * 0, plane, plane * 0], [None] * 3, 65535.0, "tiff")
    assert sheet_of(stack)[-32:-8, 8:48].max() == 255


def test_memory_does_not_grow_with_the_photo():
    picture = Picture([np.broadcast_to(np.uint8(90), (3000, 4000, 1))], [None], 255.0, "png")
    tracemalloc.start()
    sheet_of(picture)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6

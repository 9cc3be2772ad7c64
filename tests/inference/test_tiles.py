import numpy as np
import pytest

from lowlight_cli.inference.tiles import plan_tiles


@pytest.mark.parametrize("seed", range(10))
def test_tiles_cover_any_picture_once_and_keep_their_halo(seed):
    rng = np.random.default_rng(seed)
    for _ in range(30):
        size = tuple(int(np.exp(rng.uniform(0, 6.3))) for _ in range(2))
        tile, halo, multiple = rng.integers(8, 300), rng.integers(0, 70), 2 ** rng.integers(6)
        tiles = plan_tiles(size, int(tile), int(halo), int(multiple))
        pasted = np.zeros(size, int)
        for each in tiles:
            pasted[each.paste] += 1
            for length, read, paste, keep in zip(
                size, each.read, each.paste, each.keep, strict=True
            ):
                assert read.start % multiple == read.stop % multiple == 0
                assert read.start >= 0
                assert read.stop < length + multiple
                assert (keep.start, keep.stop) == (
                    paste.start - read.start,
                    paste.stop - read.start,
                )
                assert read.start == 0 or paste.start - read.start >= halo
                assert read.stop >= length or read.stop - paste.stop >= halo
        assert (pasted == 1).all()
        assert len({each.shape for each in tiles}) == 1
        assert max(tiles[0].shape) <= tile + 2 * halo + 3 * multiple

"""Tile geometry, as plain data."""

from dataclasses import dataclass
from itertools import product

Region = tuple[slice, slice]


@dataclass(frozen=True)
class Tile:
    read: Region  # of the picture; it may run past the far edges, which are then padded
    paste: Region  # of the picture

    @property
    def origin(self) -> tuple[int, int]:
        return self.read[0].start, self.read[1].start

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = self.read
        return rows.stop - rows.start, columns.stop - columns.start

    @property
    def keep(self) -> Region:
        """The part of what was read that gets pasted."""
        (top, left), (rows, columns) = self.origin, self.paste
        return _shifted(rows, top), _shifted(columns, left)


def _shifted(span: slice, origin: int) -> slice:
    return slice(span.start - origin, span.stop - origin)


def plan_tiles(size: tuple[int, int], tile: int, halo: int, multiple: int) -> list[Tile]:
    """Tiles of one shape, so they can be batched, which together paste each pixel once."""
    rows, columns = (_spans(length, tile, halo, multiple) for length in size)
    return [Tile((r[0], c[0]), (r[1], c[1])) for r, c in product(rows, columns)]


def _spans(length: int, tile: int, halo: int, multiple: int) -> list[tuple[slice, slice]]:
    def rounded_up(value: int) -> int:
        return -(-value // multiple) * multiple

    padded, halo = rounded_up(length), rounded_up(halo)
    inner = padded - 2 * halo
    if inner <= tile:
        return [(slice(0, padded), slice(0, length))]
    step = rounded_up(-(-inner // -(-inner // tile)))  # spread evenly: no sliver at the end
    spans = []
    for start in range(0, inner, step):
        first = min(start, inner - step)
        stop = length if start + step >= inner else start + halo + step
        paste = slice(start + halo if start else 0, stop)
        spans.append((slice(first, first + step + 2 * halo), paste))
    return spans

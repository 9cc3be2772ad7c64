"""What every codec hands back before any pixel is decoded."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from lowlight_cli.errors import LowlightError
from lowlight_cli.imaging.metadata import Metadata
from lowlight_cli.imaging.picture import Picture

Planes = tuple[np.ndarray, np.ndarray | None]  # colour and alpha


@dataclass(frozen=True)
class Header:
    pixel_count: int  # over all planes
    metadata: Metadata
    decode: Callable[[], Picture]  # valid while the file is open

    @classmethod
    def of_single_plane(
        cls,
        format: str,
        size: tuple[int, int],
        metadata: Metadata,
        decode: Callable[[], Planes],
        bits: int = 8,
        notes: tuple[str, ...] = (),
    ) -> Header:
        def decode_picture() -> Picture:
            colour, alpha = decode()
            return Picture([colour], [alpha], float(2**bits - 1), format, metadata, notes)

        return cls(size[0] * size[1], metadata, decode_picture)


def truncated_error() -> LowlightError:
    return LowlightError("the file is truncated")


def missing_extra_error(kind: str, extra: str) -> LowlightError:
    return LowlightError(f'{kind} needs an extra: pip install "lowlight-cli[{extra}]"')


def read_exactly(file: BinaryIO, size: int) -> bytes:
    data = file.read(size)
    if len(data) < size:
        raise truncated_error()
    return data


def read_whole(file: BinaryIO) -> bytes:
    file.seek(0)
    return file.read()

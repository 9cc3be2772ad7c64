"""Open a file and hand it to the codec that its content calls for."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from PIL import Image

from lowlight_cli.errors import LowlightError
from lowlight_cli.imaging import xmp
from lowlight_cli.imaging.codecs import avif, bmp, gif, heic, jpeg, png, raw, tiff_read, webp
from lowlight_cli.imaging.codecs.header import Header, truncated_error
from lowlight_cli.imaging.colour import refuse_hdr
from lowlight_cli.imaging.formats import DEFAULT_MAX_PIXELS, is_raw_name
from lowlight_cli.imaging.picture import Picture

_HEIC_BRANDS = frozenset({b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"})

# These libraries remark on oddities that are handled here. Set once: `catch_warnings` around each
# call would not be safe in threads.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.TiffImagePlugin")
for _library in ("tifffile", "imagecodecs"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def check_header(path: Path, max_pixels: int = DEFAULT_MAX_PIXELS) -> None:
    """Raise the refusals that can be known without decoding."""
    with _open(Path(path), max_pixels):
        pass


def read_picture(path: Path, max_pixels: int = DEFAULT_MAX_PIXELS) -> Picture:
    with _open(Path(path), max_pixels) as header:
        picture = header.decode()
    metadata = replace(picture.metadata, xmp=xmp.without_stale_parts(picture.metadata.xmp))
    # A RAW name gets a TIFF name, even where the content was a JPEG.
    format = "tiff" if is_raw_name(Path(path)) else picture.format
    return replace(picture, metadata=metadata, format=format)


@contextmanager
def _open(path: Path, max_pixels: int) -> Iterator[Header]:
    name = "image"
    try:
        with path.open("rb") as file:
            name, read_header = _route(file.read(64), is_raw_name(path))
            file.seek(0)
            header = read_header(file)
            if header.pixel_count > max_pixels:
                raise LowlightError(
                    f"it has {header.pixel_count:,} pixels, over the limit of {max_pixels:,};"
                    " raise that with --max-pixels"
                )
            refuse_hdr(header.metadata)
            yield header
    except LowlightError:
        raise
    except Exception as error:  # each decoder has exceptions of its own for a damaged file
        raise _explain(error, name) from error


def _route(head: bytes, has_raw_name: bool) -> tuple[str, Callable[[BinaryIO], Header]]:
    if not head:
        raise LowlightError("the file is empty")
    if head.startswith(b"\xff\xd8\xff"):
        return "JPEG", jpeg.read_header
    if head.startswith(png.SIGNATURE):
        return "PNG", png.read_header
    # Most RAW files look like a TIFF whose picture is the thumbnail.
    if has_raw_name or head[8:11] == b"CR\2":
        return "camera RAW", raw.read_header
    if head.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        return "TIFF", tiff_read.read_header
    if head.startswith(b"RIFF") and head[8:12] == b"WEBP":
        return "WebP", webp.read_header
    if head.startswith((b"GIF87a", b"GIF89a")):
        return "GIF", gif.read_header
    if head.startswith(b"BM"):
        return "BMP", bmp.read_header
    if head[4:8] == b"ftyp":
        brands = {
            head[start : start + 4] for start in range(8, min(int.from_bytes(head[:4]), 64), 4)
        }
        if brands & {b"avif", b"avis"}:
            return "AVIF", avif.read_header
        if brands & _HEIC_BRANDS:
            return "HEIC", heic.read_header
    raise LowlightError("not an image in a supported format")


def lift_pillows_size_limit() -> None:
    """Leaves `max_pixels` as the only one. It is a global, so only the commands may do this."""
    Image.MAX_IMAGE_PIXELS = None


def _explain(error: Exception, name: str) -> LowlightError:
    if isinstance(error, Image.DecompressionBombError):
        return LowlightError("it is too large for this program's PIL.Image.MAX_IMAGE_PIXELS")
    if isinstance(error, MemoryError):
        return LowlightError("not enough memory to decode it")
    if isinstance(error, OSError) and error.strerror:
        return LowlightError(f"cannot be read: {error.strerror.lower()}")
    cause = error.args[0] if error.args else type(error).__name__
    detail = " ".join((cause.decode() if isinstance(cause, bytes) else str(cause)).split())
    if "truncated" in detail.lower():
        return truncated_error()
    return LowlightError(f"a damaged, truncated or unsupported {name} file ({detail})")

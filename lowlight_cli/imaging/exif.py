"""Edits to an EXIF block that move nothing in it, because maker notes hold absolute offsets.

A block here starts at the TIFF header, without the `Exif` prefix. Empty means there is none.
"""

import io
from collections.abc import Callable

from lowlight_cli.imaging.ifd import (
    ByteOrder,
    Directory,
    Entry,
    IfdReader,
    Tag,
    Type,
    append_directory,
    finish_block,
    new_block,
)

PREFIX = b"Exif\0\0"
SIGNATURES = (b"II*\0", b"MM\0*")
SUBDIRECTORIES = (Tag.EXIF, Tag.GPS, Tag.INTEROPERABILITY)
RESOLUTION_TAGS = frozenset({Tag.X_RESOLUTION, Tag.Y_RESOLUTION, Tag.RESOLUTION_UNIT})

# Transfer function, white point and primaries, then colour space, gamma and interoperability
# index: cameras declare Adobe RGB with these and embed no profile.
_COLOUR_TAGS = frozenset({301, 318, 319, 40961, 42240, 1})
DISPLAY_TAGS = _COLOUR_TAGS | {Tag.ORIENTATION, Tag.EXIF, Tag.INTEROPERABILITY}

# The tags of a TIFF or RAW page that describe the photo rather than its storage: document name,
# description, make, model, software, date, artist, computer, ratings, copyright, Windows' fields.
_PHOTO_TAGS = (
    {269, 270, 271, 272, 305, 306, 315, 316, 18246, 18249, 33432, *range(40091, 40096), Tag.GPS}
    | RESOLUTION_TAGS
    | (DISPLAY_TAGS - {1})
)
_FARTHEST_MAKER_NOTE_KEPT_IN_PLACE = 1 << 16
_INCH, _CENTIMETRE = 2, 3


def from_payload(payload: bytes) -> bytes:
    """The block in a container's EXIF payload, without the thumbnail of the unprocessed photo."""
    starts = [start for mark in SIGNATURES if (start := payload.find(mark, 0, 32)) >= 0]
    return _without_thumbnail(payload[min(starts) :]) if starts else b""


def from_page(reader: IfdReader, page: Directory) -> bytes:
    """A block made of the descriptive tags of a TIFF or RAW page, and what they point to."""
    root = {code: entry for code, entry in page.items() if code in _PHOTO_TAGS}
    return _rebuild(reader, root, lambda code: True)


def from_directories(root: Directory, children: dict[int, Directory], order: ByteOrder) -> bytes:
    block = new_block(order)
    root = {c: entry for c, entry in root.items() if c in _PHOTO_TAGS and c not in SUBDIRECTORIES}
    for code, child in children.items():
        root[code] = Entry.of(Type.LONG, order, append_directory(block, child, order))
    return finish_block(block, root, order)


def read_root(block: bytes) -> tuple[IfdReader, Directory]:
    reader = IfdReader(io.BytesIO(block))
    return reader, reader.directory(reader.first)


def only_display_tags(block: bytes) -> bytes:
    return _rebuild(*read_root(block), lambda code: code in DISPLAY_TAGS)


def without_maker_note(block: bytes) -> bytes:
    return _rebuild(*read_root(block), lambda code: code != Tag.MAKER_NOTE)


def orientation(block: bytes) -> int:
    reader, root = read_root(block)
    value = reader.number(root, Tag.ORIENTATION)
    return value if 1 <= value <= 8 else 1


def with_orientation(block: bytes, value: int) -> bytes:
    if orientation(block) == value:
        return block
    return _with_tags(block, {Tag.ORIENTATION: (Type.SHORT, (value,))})


def dpi(block: bytes) -> tuple[float, float] | None:
    reader, root = read_root(block)
    unit = reader.number(root, Tag.RESOLUTION_UNIT) or _INCH
    ratios = resolution(root, reader.order)
    if ratios is None or unit not in (_INCH, _CENTIMETRE):
        return None
    x, y = (count / per * (2.54 if unit == _CENTIMETRE else 1) for count, per in ratios)
    return x, y


def resolution(directory: Directory, order: ByteOrder) -> list[tuple[int, ...]] | None:
    """X and Y resolution as (numerator, denominator), if both are sound."""
    entries = [directory.get(code) for code in (Tag.X_RESOLUTION, Tag.Y_RESOLUTION)]
    ratios = [e.numbers(order)[:2] for e in entries if e and e.type == Type.RATIONAL]
    return ratios if len(ratios) == 2 and all(map(all, ratios)) else None


def with_dpi(block: bytes, value: tuple[float, float]) -> bytes:
    x, y = (min(round(dots * 100), 2**32 - 1) for dots in value)
    return _with_tags(
        block,
        {
            Tag.X_RESOLUTION: (Type.RATIONAL, (x, 100)),
            Tag.Y_RESOLUTION: (Type.RATIONAL, (y, 100)),
            Tag.RESOLUTION_UNIT: (Type.SHORT, (_INCH,)),
        },
    )


def _with_tags(block: bytes, tags: dict[int, tuple[Type, tuple[int, ...]]]) -> bytes:
    reader, root = read_root(block)
    for code, (type, numbers) in tags.items():
        root[code] = Entry.of(type, reader.order, *numbers)
    return finish_block(bytearray(block) or new_block(reader.order), root, reader.order)


def _without_thumbnail(block: bytes) -> bytes:
    reader, _ = read_root(block)
    link = reader.link_position(reader.first)
    thumbnail = reader.directory(reader.offset_at(link))
    if not thumbnail:
        return block
    edited = bytearray(block)
    edited[link : link + 4] = bytes(4)
    start = reader.number(thumbnail, Tag.THUMBNAIL_OFFSET)
    end = min(start + reader.number(thumbnail, Tag.THUMBNAIL_LENGTH), len(block))
    # Editors leave wrong offsets behind, so erase only what really is a whole JPEG.
    if block.startswith(b"\xff\xd8", start) and block[start:end].rstrip(b"\0")[-2:] == b"\xff\xd9":
        is_last = not block[end:].strip(b"\0")
        edited[start:] = b"" if is_last else bytes(end - start) + block[end:]
    return bytes(edited)


def _rebuild(reader: IfdReader, root: Directory, keep: Callable[[int], bool]) -> bytes:
    block = new_block(reader.order)
    note = reader.directory(reader.number(root, Tag.EXIF)).get(Tag.MAKER_NOTE)
    if note and keep(Tag.MAKER_NOTE) and 8 <= note.offset <= _FARTHEST_MAKER_NOTE_KEPT_IN_PLACE:
        block += bytes(note.offset - len(block)) + note.value

    def copy(directory: Directory, depth: int) -> Directory:
        kept = {code: entry for code, entry in directory.items() if keep(code)}
        for code in kept.keys() & SUBDIRECTORIES:
            offset = reader.number(kept, code)
            del kept[code]
            if depth < 2 and (child := copy(reader.directory(offset), depth + 1)):
                position = append_directory(block, child, reader.order)
                kept[code] = Entry.of(Type.LONG, reader.order, position)
        return kept

    root = copy(root, 0)
    return finish_block(block, root, reader.order) if root else b""

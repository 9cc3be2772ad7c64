"""The boxes around the coded pixels of AVIF and HEIC (ISO 23008-12).

No library both encodes 10-bit AVIF and writes its metadata, and Pillow rewrites the EXIF it reads.
"""

import io
import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lowlight_cli.imaging import exif
from lowlight_cli.imaging.codecs.header import read_exactly, truncated_error
from lowlight_cli.imaging.colour import IDENTITY_MATRIX, UNSPECIFIED_CICP
from lowlight_cli.imaging.metadata import GAIN_MAP_NOTE, Metadata
from lowlight_cli.imaging.orientation import TURNS_AND_MIRROR, upright
from lowlight_cli.imaging.picture import animation_error

Box = tuple[bytes, bytes]

_VERSION_0 = bytes(4)
_ESSENTIAL = 0x8000
_XMP_TYPE = b"application/rdf+xml"


class _Item(NamedTuple):
    kind: bytes
    info: bytes  # its whole `infe` box
    data: bytes


class _Fields(io.BytesIO):
    """The big-endian numbers of a box that starts with a version and flags."""

    def __init__(self, body: bytes) -> None:
        super().__init__(body)
        self.version, self.flags = self.number(1), self.number(3)

    def number(self, size: int) -> int:
        return int.from_bytes(read_exactly(self, size))


class Container:
    def __init__(self, data: bytes, name: str) -> None:
        top = dict(_boxes(data))
        if b"moov" in top:
            raise animation_error(name)
        if b"meta" not in top:
            raise truncated_error()
        self._file_type = top[b"ftyp"]
        self._meta = dict(_boxes(top[b"meta"][4:]))
        primary = _Fields(self._meta[b"pitm"])
        self._primary = primary.number(4 if primary.version else 2)
        self._items = _read_items(self._meta, data)
        self._references = _read_references(self._meta.get(b"iref", _VERSION_0))
        groups = dict(_boxes(self._meta[b"iprp"]))
        self._properties = list(_boxes(groups[b"ipco"]))
        self._associations = _read_associations(groups[b"ipma"])

    def properties(self, kind: bytes) -> list[bytes]:
        """Those of the photo, then of its first tile if it is a grid."""
        tiles = [to[0] for k, by, to in self._references if (k, by) == (b"dimg", self._primary)]
        boxes = (box for item in (self._primary, *tiles) for box in self._properties_of(item))
        return [body for box_kind, body in boxes if box_kind == kind]

    @property
    def size(self) -> tuple[int, int]:
        return struct.unpack_from(">II", self.properties(b"ispe")[0], 4)

    @property
    def orientation(self) -> int:
        """The container's turns and mirrors, which overrule EXIF, as an EXIF orientation."""
        shown = probe = np.arange(4).reshape(2, 2)
        for kind, body in self._properties_of(self._primary):
            if kind == b"irot":
                shown = np.rot90(shown, body[0] & 3)
            elif kind == b"imir":
                shown = np.flip(shown, body[0] & 1)
        return next(o for o in TURNS_AND_MIRROR if (upright(probe, o) == shown).all())

    def metadata(self) -> Metadata:
        colour = {body[:4]: body[4:] for body in reversed(self.properties(b"colr"))}
        primaries, transfer, matrix = struct.unpack_from(">3H", colour.get(b"nclx", b"\0\2" * 3))
        offset_and_exif = self._description(b"Exif")
        return Metadata(
            exif=exif.from_payload(offset_and_exif[4:]),
            xmp=self._description(b"mime", _XMP_TYPE),
            iptc=self._description(b"iptc"),
            icc=colour.get(b"prof") or colour.get(b"rICC", b""),
            cicp=None if (primaries, transfer) == UNSPECIFIED_CICP else (primaries, transfer),
            lossless=matrix == IDENTITY_MATRIX,
        ).with_orientation(self.orientation)

    def losses(self) -> tuple[str, ...]:
        auxiliary = [body for kind, body in self._properties if kind == b"auxC"]
        notes = []
        if any(item.kind == b"tmap" for item in self._items.values()) or any(
            b"hdrgainmap" in body for body in auxiliary
        ):
            notes.append(GAIN_MAP_NOTE)
        if any(word in body for body in auxiliary for word in (b"depth", b"auxid:2", b"matte")):
            notes.append("depth maps and portrait mattes are not kept")
        return tuple(notes)

    def add_metadata(self, metadata: Metadata) -> None:
        if metadata.icc:
            self._add_property(b"colr", b"prof" + metadata.icc)
        turns, mirrored = TURNS_AND_MIRROR[metadata.orientation]
        if turns:
            self._add_property(b"irot", bytes([turns]), _ESSENTIAL)
        if mirrored:
            self._add_property(b"imir", b"\1", _ESSENTIAL)
        if metadata.exif:
            self._add_description(b"Exif", b"", bytes(4) + metadata.exif)
        if metadata.xmp:
            self._add_description(b"mime", _XMP_TYPE + b"\0", metadata.xmp)

    def to_bytes(self) -> bytes:
        head = _box(b"ftyp", self._file_type)
        data_start = len(head) + len(self._meta_box(0)) + 8
        data = b"".join(item.data for item in self._items.values())
        return head + self._meta_box(data_start) + _box(b"mdat", data)

    def _properties_of(self, item: int) -> list[Box]:
        indexes = (entry & ~_ESSENTIAL for entry in self._associations.get(item, []))
        return [self._properties[index - 1] for index in indexes if index]

    def _description(self, kind: bytes, content_type: bytes = b"") -> bytes:
        """Gain maps and depth maps have XMP of their own, which is passed over."""
        of_others = {
            by for k, by, to in self._references if k == b"cdsc" and self._primary not in to
        }
        for number, item in self._items.items():
            if item.kind == kind and content_type in item.info and number not in of_others:
                return item.data
        return b""

    def _add_property(self, kind: bytes, body: bytes, flag: int = 0) -> None:
        self._properties.append((kind, body))
        self._associations[self._primary].append(len(self._properties) | flag)

    def _add_description(self, kind: bytes, content_type: bytes, data: bytes) -> None:
        number = max(self._items) + 1
        info = struct.pack(">B3xHH4sx", 2, number, 0, kind) + content_type
        self._items[number] = _Item(kind, _box(b"infe", info), data)
        self._references.append((b"cdsc", number, [self._primary]))

    def _meta_box(self, data_start: int) -> bytes:
        count = len(self._items).to_bytes(2)
        locations = b"\x44\0" + count  # offsets and lengths take four bytes each
        for number, item in self._items.items():
            locations += struct.pack(">HHHII", number, 0, 1, data_start, len(item.data))
            data_start += len(item.data)
        references = b"".join(
            _box(kind, struct.pack(f">HH{len(to)}H", by, len(to), *to))
            for kind, by, to in self._references
        )
        associations = b"\0\0\0\1" + len(self._associations).to_bytes(4)  # two-byte indexes
        for number, entries in self._associations.items():
            associations += struct.pack(f">HB{len(entries)}H", number, len(entries), *entries)
        properties = b"".join(_box(*box) for box in self._properties)
        boxes = {
            b"hdlr": self._meta[b"hdlr"],
            b"pitm": self._meta[b"pitm"],
            b"iloc": _VERSION_0 + locations,
            b"iinf": _VERSION_0 + count + b"".join(item.info for item in self._items.values()),
            b"iref": references and _VERSION_0 + references,
            b"iprp": _box(b"ipco", properties) + _box(b"ipma", associations),
        }
        return _box(b"meta", _VERSION_0 + b"".join(_box(k, v) for k, v in boxes.items() if v))


def _box(kind: bytes, body: bytes) -> bytes:
    return (8 + len(body)).to_bytes(4) + kind + body


def _boxes(data: bytes) -> Iterator[Box]:
    """Ends quietly at a box that overruns, since phones append data that is not a box."""
    start = 0
    while start + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, start)
        body = start + 8
        if size == 1:
            size, body = int.from_bytes(data[body : body + 8]), body + 8
        end = start + size if size else len(data)
        if not body <= end <= len(data):
            return
        yield kind, data[body:end]
        start = end


def _read_items(meta: dict[bytes, bytes], file: bytes) -> dict[int, _Item]:
    contents = _read_contents(meta, file)
    items = {}
    for _, info in _boxes(meta[b"iinf"][8 if meta[b"iinf"][0] else 6 :]):
        fields = _Fields(info)
        number, _protection = fields.number(4 if fields.version > 2 else 2), fields.number(2)
        items[number] = _Item(fields.read(4), _box(b"infe", info), contents.get(number, b""))
    return items


def _read_contents(meta: dict[bytes, bytes], file: bytes) -> dict[int, bytes]:
    fields = _Fields(meta[b"iloc"])
    offset_size, length_size = divmod(fields.number(1), 16)
    base_size, index_size = divmod(fields.number(1), 16)
    id_size = 4 if fields.version > 1 else 2
    contents = {}
    for _ in range(fields.number(id_size)):
        number = fields.number(id_size)
        is_inline = fields.version and fields.number(2) & 15 == 1
        source = meta[b"idat"] if is_inline else file
        _data_reference, base = fields.number(2), fields.number(base_size)
        extents = []
        for _ in range(fields.number(2)):
            fields.number(index_size if fields.version else 0)
            start = base + fields.number(offset_size)
            end = start + (fields.number(length_size) or len(source) - start)
            if end > len(source):
                raise truncated_error()
            extents.append(source[start:end])
        contents[number] = b"".join(extents)
    return contents


def _read_references(body: bytes) -> list[tuple[bytes, int, list[int]]]:
    """(kind, from item, to items)"""
    id_size = 4 if body[0] else 2
    references = []
    for kind, link in _boxes(body[4:]):
        fields = _Fields(_VERSION_0 + link)
        source = fields.number(id_size)
        references.append((kind, source, [fields.number(id_size) for _ in range(fields.number(2))]))
    return references


def _read_associations(body: bytes) -> dict[int, list[int]]:
    """Item -> its properties, counted from 1, in the two-byte form."""
    fields = _Fields(body)
    associations = {}
    for _ in range(fields.number(4)):
        item = fields.number(4 if fields.version else 2)
        entries = [fields.number(1 + (fields.flags & 1)) for _ in range(fields.number(1))]
        if not fields.flags & 1:
            entries = [(entry & 0x80) << 8 | entry & 0x7F for entry in entries]
        associations[item] = entries
    return associations

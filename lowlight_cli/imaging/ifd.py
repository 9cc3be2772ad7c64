"""TIFF tag directories, the structure of EXIF too, with values left as the bytes they were."""

import io
import struct
from enum import IntEnum
from typing import BinaryIO, Literal, NamedTuple

ByteOrder = Literal["<", ">"]


class Type(IntEnum):
    BYTE = 1
    ASCII = 2
    SHORT = 3
    LONG = 4
    RATIONAL = 5
    UNDEFINED = 7
    SIGNED_RATIONAL = 10
    IFD = 13


class Tag(IntEnum):
    PHOTOMETRIC = 262
    DESCRIPTION = 270
    MAKE = 271
    ORIENTATION = 274
    MAX_SAMPLE_VALUE = 281
    X_RESOLUTION = 282
    Y_RESOLUTION = 283
    RESOLUTION_UNIT = 296
    SUB_IFDS = 330
    THUMBNAIL_OFFSET = 513
    THUMBNAIL_LENGTH = 514
    XMP = 700
    IPTC = 33723
    PHOTOSHOP = 34377
    EXIF = 34665
    ICC = 34675
    GPS = 34853
    MAKER_NOTE = 37500
    INTEROPERABILITY = 40965
    DNG_VERSION = 50706


# The struct format of one item of each type. Types above 13 exist only in BigTIFF.
_ITEMS = {
    1: "B", 2: "B", 3: "H", 4: "I", 5: "II", 6: "b", 7: "B", 8: "h", 9: "i", 10: "ii", 11: "f",
    12: "d", 13: "I", 16: "Q", 17: "q", 18: "Q",
}  # fmt: skip


def _item_size(type: int) -> int:
    return struct.calcsize("<" + _ITEMS[type])


class Entry(NamedTuple):
    type: int
    value: bytes
    offset: int = 0  # where the value lay in its file

    @classmethod
    def of(cls, type: Type, order: ByteOrder, *numbers: int) -> Entry:
        return cls(type, struct.pack(f"{order}{len(numbers)}{_ITEMS[type][0]}", *numbers))

    @property
    def length(self) -> int:
        return len(self.value) // _item_size(self.type)

    def numbers(self, order: ByteOrder) -> tuple[int, ...]:
        """A rational is two numbers."""
        return struct.unpack(order + _ITEMS[self.type] * self.length, self.value)


Directory = dict[int, Entry]


class IfdReader:
    """Reads directories, passing over entries that are damaged, as photo viewers do."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._size = file.seek(0, io.SEEK_END)
        head = self._read(0, 4)
        self.order: ByteOrder = ">" if head[:2] == b"MM" else "<"
        is_bigtiff = head[2:] in (b"+\0", b"\0+")
        self._count_format, self._offset_format = ("Q", "Q") if is_bigtiff else ("H", "I")
        self._offset_size = 8 if is_bigtiff else 4
        self.first = self.offset_at(self._offset_size)

    def directory(self, offset: int) -> Directory:
        entries: Directory = {}
        for position in self._entry_positions(offset):
            code, type, count = self._unpack(position, "HH" + self._offset_format, 3)
            if type not in _ITEMS:
                continue
            size, start = count * _item_size(type), position + 4 + self._offset_size
            if size > self._offset_size:
                start = self.offset_at(start)
            if size and start + size <= self._size:
                entries.setdefault(code, Entry(type, self._read(start, size), start))
        return entries

    def link_position(self, offset: int) -> int:
        """Where the directory at `offset` says which one comes next."""
        return self._entry_positions(offset).stop

    def offset_at(self, position: int) -> int:
        return self._unpack(position, self._offset_format)[0]

    def number(self, directory: Directory, code: int) -> int:
        """The first number of a tag, or 0 when there is none."""
        return int(directory[code].numbers(self.order)[0]) if code in directory else 0

    def _entry_positions(self, offset: int) -> range:
        count = self._unpack(offset, self._count_format)[0] if offset else 0
        start = offset + struct.calcsize(self._count_format)
        step = 4 + 2 * self._offset_size
        return range(start, min(start + count * step, self._size), step)

    def _unpack(self, position: int, format: str, fields: int = 1) -> tuple[int, ...]:
        size = struct.calcsize(self.order + format)
        data = self._read(position, size)
        return struct.unpack(self.order + format, data) if len(data) == size else (0,) * fields

    def _read(self, position: int, size: int) -> bytes:
        self._file.seek(min(position, self._size))
        return self._file.read(size)


def new_block(order: ByteOrder) -> bytearray:
    return bytearray((b"MM\0*" if order == ">" else b"II*\0") + bytes(4))


def append_directory(block: bytearray, directory: Directory, order: ByteOrder) -> int:
    """Add a directory at the end, moving nothing, and return its offset."""
    records = []
    for code, entry in sorted(directory.items()):
        if entry.type > Type.IFD:
            continue
        field = entry.value
        if len(field) > 4:
            in_place = block[entry.offset : entry.offset + len(field)] == field
            field = struct.pack(order + "I", entry.offset if in_place else _append(block, field))
        records.append(struct.pack(order + "HHI4s", code, entry.type, entry.length, field))
    return _append(block, struct.pack(order + "H", len(records)) + b"".join(records) + bytes(4))


def finish_block(block: bytearray, root: Directory, order: ByteOrder) -> bytes:
    """The block with `root` as its first directory."""
    offset = append_directory(block, root, order)
    block[4:8] = struct.pack(order + "I", offset)
    return bytes(block)


def _append(block: bytearray, data: bytes) -> int:
    block += bytes(len(block) % 2)  # offsets are even
    block += data
    return len(block) - len(data)

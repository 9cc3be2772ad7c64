"""Photoshop's resource list, in which JPEG and PNG files carry IPTC."""

import struct

_SIGNATURE = b"8BIM"
_IPTC = 0x0404
_THUMBNAILS = (0x0409, 0x040C)


def split(resources: bytes) -> tuple[bytes, bytes]:
    """The IPTC record, and the other resources (clipping paths, say) less the thumbnails."""
    if not resources.startswith(_SIGNATURE):
        return (resources if resources.startswith(b"\x1c") else b""), b""
    iptc, others, start = b"", [], 0
    while resources.startswith(_SIGNATURE, start) and start + 12 <= len(resources):
        code, name_length = struct.unpack_from(">HB", resources, start + 4)
        body = start + 6 + (name_length + 2) // 2 * 2 + 4
        size = int.from_bytes(resources[body - 4 : body])
        if code == _IPTC:
            iptc += resources[body : body + size]
        elif code not in _THUMBNAILS and body + size <= len(resources):
            others.append(resources[start : body + size] + bytes(size % 2))
        start = body + size + size % 2
    return iptc, b"".join(others)


def join(iptc: bytes, others: bytes) -> bytes:
    if not iptc:
        return others
    header = _SIGNATURE + struct.pack(">HHI", _IPTC, 0, len(iptc))
    return header + iptc + bytes(len(iptc) % 2) + others

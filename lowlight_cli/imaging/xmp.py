"""Small edits to an XMP packet that leave the rest of its bytes alone."""

import re

# Thumbnails of the unprocessed photo, and pointers to data appended to the source file.
_STALE = (
    rb"(?:xmp|xap):Thumbnails|G?Container:Directory|hdrgm:\w+|HDRGainMap:\w+"
    rb"|G?Camera:(?:MotionPhoto|MicroVideo)\w*"
)
_STALE_PROPERTY = re.compile(
    rb"<(%b)\b[^>]*(?<!/)>.*?</\1>|\s(?:%b)=(?:\"[^\"]*\"|'[^']*')" % (_STALE, _STALE), re.DOTALL
)
_ORIENTATION = re.compile(rb"(tiff:Orientation(?:=[\"']|>))\d")


def without_stale_parts(packet: bytes) -> bytes:
    return _STALE_PROPERTY.sub(b"", packet)


def with_orientation(packet: bytes, orientation: int) -> bytes:
    return _ORIENTATION.sub(rb"\g<1>%d" % orientation, packet)


def mentions_gain_map(packet: bytes) -> bool:
    return b"hdrgm:" in packet or b"HDRGainMap" in packet


def mentions_video(packet: bytes) -> bool:
    return re.search(rb"Camera:(?:MotionPhoto|MicroVideo)(?:=[\"']|>)1", packet) is not None

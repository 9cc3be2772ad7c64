"""`--strip-metadata`: keep only what is needed to show the pixels rightly."""

import contextlib
import json
from dataclasses import replace
from xml.dom import minidom
from xml.parsers.expat import ExpatError

from lowlight_cli.imaging import exif
from lowlight_cli.imaging.ifd import Entry, Tag, Type
from lowlight_cli.imaging.metadata import Metadata, TiffPage

_OME_STRUCTURE = frozenset({"Image", "Pixels", "Channel", "TiffData", "UUID"})


def stripped(metadata: Metadata) -> Metadata:
    """Colour and orientation, and a stack's axes and pixel size."""
    layout = metadata.tiff
    return Metadata(
        exif=exif.only_display_tags(metadata.exif),
        icc=metadata.icc,
        cicp=metadata.cicp,
        png_colour=metadata.png_colour,
        lossless=metadata.lossless,
        tiff=layout and replace(layout, pages=tuple(map(_stripped_page, layout.pages))),
    )


def _stripped_page(page: TiffPage) -> TiffPage:
    description = page.tags.get(Tag.DESCRIPTION)
    axes = b""
    if description:
        with contextlib.suppress(ValueError, ExpatError):  # then no reader finds axes in it either
            axes = _axes_only(description.value.rstrip(b"\0"))
    kept = exif.DISPLAY_TAGS | {Tag.ICC} | (exif.RESOLUTION_TAGS if axes else set())
    tags = {code: entry for code, entry in page.tags.items() if code in kept}
    if axes:
        tags[Tag.DESCRIPTION] = Entry(Type.ASCII, axes + b"\0")
    return replace(page, tags=tags)


def _axes_only(description: bytes) -> bytes:
    if description.startswith(b"ImageJ="):
        return description
    if description.startswith(b'{"shape":'):
        fields = json.loads(description)
        return json.dumps({key: fields[key] for key in ("shape", "axes") if key in fields}).encode()
    if description.rstrip().endswith(b"OME>"):
        return _ome_structure(description)
    return b""


def _ome_structure(description: bytes) -> bytes:
    document = minidom.parseString(description)
    for element in document.getElementsByTagName("*")[1:]:
        if element.localName not in _OME_STRUCTURE and element.parentNode:
            element.parentNode.removeChild(element)
        elif element.localName == "Image" and element.hasAttribute("Name"):
            element.removeAttribute("Name")
    return document.toxml(encoding="UTF-8")

"""Between the tags of a TIFF page and `Metadata`."""

from lowlight_cli.imaging import exif, photoshop
from lowlight_cli.imaging.ifd import Directory, Entry, IfdReader, Tag, Type
from lowlight_cli.imaging.metadata import Metadata

# Size, depth, compression, strips, tiles, value ranges, palette, inks, JPEG and YCbCr parameters:
# the writer sets these afresh.
_STORAGE_TAGS = frozenset({
    256, 257, 258, 259, 262, 266, 273, 277, 278, 279, 280, 281, 284, 288, 289, 292, 293, 317, 320,
    322, 323, 324, 325, 330, 332, 333, 334, 336, 338, 339, 340, 341, 347, 400, *range(512, 533),
    32997, 32998,
})  # fmt: skip
_LAYERS = "Photoshop layers are not kept"
_MICROSCOPE = "MetaMorph and Zeiss LSM acquisition tags are not kept"
# These hold unprocessed pixels, or offsets into the source file.
UNKEPT_TAGS = {37724: _LAYERS} | dict.fromkeys((33628, 33629, 33630, 33631, 34412), _MICROSCOPE)


def copyable(page: Directory) -> Directory:
    """The tags that stay true of a new file, less those that `Metadata` edits."""
    dropped = {*_STORAGE_TAGS, *UNKEPT_TAGS, *exif.SUBDIRECTORIES, Tag.PHOTOSHOP}
    return {c: entry for c, entry in page.items() if c not in dropped and entry.type < Type.IFD}


def page_metadata(reader: IfdReader, page: Directory) -> Metadata:
    def value(code: int) -> bytes:
        return page[code].value if code in page else b""

    iptc, resources = photoshop.split(value(Tag.PHOTOSHOP))
    return Metadata(
        exif=exif.from_page(reader, page),
        xmp=value(Tag.XMP),
        iptc=value(Tag.IPTC) or iptc,
        photoshop=resources,
        icc=value(Tag.ICC),
    )


def metadata_tags(metadata: Metadata) -> Directory:
    """EXIF pointers among them are offsets into `metadata.exif`."""
    root = exif.read_root(metadata.exif)[1]
    blocks: Directory = {
        Tag.XMP: Entry(Type.BYTE, metadata.xmp),
        Tag.IPTC: Entry(Type.UNDEFINED, metadata.iptc),
        Tag.PHOTOSHOP: Entry(Type.BYTE, metadata.photoshop),
        Tag.ICC: Entry(Type.UNDEFINED, metadata.icc),
    }
    pointers = {c: root[c]._replace(type=Type.LONG) for c in (Tag.EXIF, Tag.GPS) if c in root}
    return copyable(root) | {c: entry for c, entry in (pointers | blocks).items() if entry.value}

"""Format names and suffixes. Imports nothing heavy, so that `--help` can use it."""

from pathlib import Path

DEFAULT_MAX_PIXELS = 500_000_000

# The first suffix is the one a converted file gets.
_SUFFIXES = {
    "jpeg": (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    "png": (".png", ".apng"),
    "tiff": (".tif", ".tiff", ".btf", ".tf8"),
    "webp": (".webp",),
    "avif": (".avif",),
    "heic": (".heic", ".heif", ".hif"),
    "bmp": (".bmp",),
    "gif": (".gif",),
}
_FORMAT_OF_SUFFIX = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes}
_RAW_SUFFIXES = frozenset({
    ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".iiq", ".kdc", ".mef",
    ".mos", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf",
    ".srw", ".x3f",
})  # fmt: skip

# A still GIF is written back as a GIF, but 256 colours are nothing to convert a photo to.
OUTPUT_FORMATS = tuple(name for name in _SUFFIXES if name != "gif")


def format_of_suffix(suffix: str) -> str | None:
    """The writable format that `.JPG`, `jpg` or `jpeg` stands for; None for RAW and the unknown."""
    return _FORMAT_OF_SUFFIX.get("." + suffix.lower().removeprefix("."))


def is_raw_name(path: Path) -> bool:
    return path.suffix.lower() in _RAW_SUFFIXES


def is_image_name(path: Path) -> bool:
    return format_of_suffix(path.suffix) is not None or is_raw_name(path)


def output_suffix(source: Path, format: str | None) -> str:
    """The source's own suffix, unless it is converted to another format."""
    if format is None:
        return ".tif" if is_raw_name(source) else source.suffix
    return source.suffix if format_of_suffix(source.suffix) == format else _SUFFIXES[format][0]

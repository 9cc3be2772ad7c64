"""Fit a picture to a format and write it."""

from pathlib import Path

from lowlight_cli.imaging.picture import Picture


def write_picture(
    picture: Picture,
    path: Path,
    *,
    format: str | None = None,
    quality: int | None = None,
    strip_metadata: bool = False,
) -> tuple[str, ...]:
    picture.to_pil().save(path, format or picture.format, quality=quality or 95, compress_level=1)
    return ()

"""Colour profiles. Pixels keep their colour space; only CMYK is converted."""

import struct
from collections.abc import Sequence

import imagecodecs
import numpy as np

from lowlight_cli.errors import LowlightError
from lowlight_cli.imaging.metadata import Metadata
from lowlight_cli.imaging.samples import strips, white_of

CMYK_NOTE = "CMYK is converted to sRGB"

# Codes of ITU-T H.273, which AVIF, HEIC and PNG use in place of a profile.
UNSPECIFIED_CICP, _SRGB_CICP = (2, 2), (1, 13)
IDENTITY_MATRIX, BT601_MATRIX = 0, 6
_HDR_TRANSFERS = {16: "PQ", 18: "HLG"}
_GAMMA_OF_TRANSFER = {4: 2.2, 5: 2.8, 8: 1.0}
# White, red, green and blue as x, y.
_SRGB = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
_WIDE_PRIMARIES = {
    9: (0.3127, 0.329, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),  # BT.2020
    11: (0.314, 0.351, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),  # DCI-P3
    12: (0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),  # Display P3
}


def refuse_hdr(metadata: Metadata) -> None:
    transfer = metadata.cicp[1] if metadata.cicp else _transfer_of_profile(metadata.icc)
    if transfer in _HDR_TRANSFERS:
        raise LowlightError(
            f"HDR ({_HDR_TRANSFERS[transfer]}) images are not supported; export it as SDR first"
        )


def cicp_to_declare(metadata: Metadata) -> tuple[int, int]:
    return metadata.cicp or (UNSPECIFIED_CICP if metadata.icc else _SRGB_CICP)


def is_grey_profile(icc: bytes) -> bool:
    return icc[16:20] == b"GRAY"


def srgb_profile() -> bytes:
    return imagecodecs.cms_profile("srgb")


def equivalent_profile(metadata: Metadata, grey: bool) -> bytes:
    """An ICC profile for colour declared by codes or PNG chunks; empty if that is sRGB."""
    chunks = dict(metadata.png_colour)
    primaries: Sequence[float] = _SRGB
    gamma = None
    if metadata.cicp:
        primaries = _WIDE_PRIMARIES.get(metadata.cicp[0], _SRGB)
        gamma = _GAMMA_OF_TRANSFER.get(metadata.cicp[1])
    elif b"sRGB" not in chunks:
        if len(chunks.get(b"cHRM", b"")) == 32:
            primaries = [value / 1e5 for value in struct.unpack(">8I", chunks[b"cHRM"])]
        exponent = int.from_bytes(chunks.get(b"gAMA", b"")) / 1e5
        if exponent and abs(exponent - 1 / 2.2) > 0.01:
            gamma = 1 / exponent
    if gamma is None and (grey or np.allclose(primaries, _SRGB, atol=1e-3)):
        return b""
    return imagecodecs.cms_profile(
        "gray" if grey else "rgb",
        whitepoint=primaries[:2],
        primaries=None if grey else primaries[2:],
        transferfunction="srgb" if gamma is None else None,
        gamma=gamma,
    )


def cmyk_to_srgb(ink: np.ndarray, icc: bytes) -> np.ndarray:
    """H x W x 4 to H x W x 3 of the same dtype, through the file's own profile if it has one."""
    if icc[16:20] == b"CMYK":
        return imagecodecs.cms_transform(
            np.ascontiguousarray(ink),
            icc,
            srgb_profile(),
            colorspace="cmyk",
            outcolorspace="rgb",
            intent=imagecodecs.CMS.INTENT.PERCEPTUAL,
        )
    white = white_of(ink.dtype)
    rgb = np.empty((*ink.shape[:2], 3), ink.dtype)
    for rows in strips(*ink.shape[:2]):
        paper = white - ink[rows].astype(np.float64)
        strip = paper[..., :3] * paper[..., 3:] / white
        rgb[rows] = strip if ink.dtype.kind == "f" else np.rint(strip)
    return rgb


def _transfer_of_profile(icc: bytes) -> int | None:
    tag_table_end = min(132 + 12 * int.from_bytes(icc[128:132]), len(icc))
    for entry in range(132, tag_table_end, 12):
        if icc.startswith(b"cicp", entry):
            start = int.from_bytes(icc[entry + 4 : entry + 8])
            return int.from_bytes(icc[start + 9 : start + 10])
    return None

"""Take out of a weights file whatever could name its owner's folders or photos."""

import re
from dataclasses import replace
from pathlib import Path

from lowlight_cli.methods import METHODS, SIZES
from lowlight_cli.weights.bundled import bundled_weights
from lowlight_cli.weights.format import WeightsInfo, read_header, with_header

_SETTING_NAME = re.compile("[a-z_]+")
_PUBLIC_WORDS = (*METHODS, *SIZES, "scratch")
_OWN_PHOTOS = "Photos chosen by the uploader."


def anonymised(path: Path) -> tuple[WeightsInfo, bytes]:
    """Keeps only what is known to be harmless, since a folder's name can be any word."""
    info, content = read_header(path), path.read_bytes()
    bundled = bundled_weights().values()
    if any(content == original.read_bytes() for original in bundled):
        return info, content
    recipe = {
        name: value
        for name, value in info.recipe.items()
        if _SETTING_NAME.fullmatch(name)
        and (isinstance(value, int | float) or value in _PUBLIC_WORDS)
    }
    # Weights tuned from bundled ones still owe those their credit.
    public_credits = dict.fromkeys(read_header(original).credit for original in bundled)
    inherited = [credit for credit in public_credits if credit in info.credit]
    info = replace(info, recipe=recipe, credit=" ".join([*inherited, _OWN_PHOTOS]))
    return info, with_header(path, info)

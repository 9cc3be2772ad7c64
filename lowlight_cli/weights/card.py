"""Describe weights: as facts for the terminal, and as a Hub repo's model card."""

import json
import re
from collections.abc import Iterable

from lowlight_cli.weights.bundled import file_name
from lowlight_cli.weights.format import WeightsInfo
from lowlight_cli.weights.resolve import task_of

_FRONT_MATTER = """\
---
library_name: lowlight
pipeline_tag: image-to-image
tags:
- low-light-enhancement
- denoising
---

"""
_INTRODUCTION = """\
# lowlight weights

Models for `lowlight`, a command that brightens dark photos and removes their noise.
They were trained without clean reference pictures.
"""


def facts(info: WeightsInfo) -> dict[str, str]:
    return {
        "Method": f"{info.method}, for `lowlight {task_of(info.method)}`",
        "Architecture": f"{info.architecture}, {info.size or 'custom'} size",
        "Parameters": f"{info.parameter_count:,}",
        "Recipe": json.dumps(info.recipe),
        "Data": " ".join(info.credit.split()),
    }


def model_card(repo: str, infos: Iterable[WeightsInfo], existing: str | None) -> str:
    """One section for each file. The rest of an existing card is left as its owner wrote it."""
    card = existing or _INTRODUCTION
    if not card.startswith("---"):
        card = _FRONT_MATTER + card
    for info in infos:
        name = file_name(info.method)
        start, end = f"<!-- {name} -->", f"<!-- end of {name} -->"
        card = re.sub(f"\n*{re.escape(start)}.*?{re.escape(end)}", "", card, flags=re.DOTALL)
        rows = "\n".join(f"- **{label}:** {value}" for label, value in facts(info).items())
        command = f"lowlight {task_of(info.method)} photos/ --weights hf://{repo}/{name}"
        card = f"{card.rstrip()}\n\n{start}\n## {name}\n\n```sh\n{command}\n```\n\n{rows}\n{end}\n"
    return card

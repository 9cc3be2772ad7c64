"""The before and after sheet of `--compare`."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lowlight_cli.imaging.colour import equivalent_profile, is_grey_profile
from lowlight_cli.imaging.metadata import Metadata
from lowlight_cli.imaging.orientation import upright
from lowlight_cli.imaging.picture import Picture
from lowlight_cli.imaging.samples import as_rgb

_CROP, _CROP_COUNT, _GAP, _LABEL = 256, 3, 8, 28
_COLUMN = _CROP_COUNT * (_CROP + _GAP) - _GAP
_BACKGROUND, _TEXT, _MARK = 32, (235, 235, 235), (255, 200, 0)
_CANDIDATES_A_SIDE = 8

Box = tuple[int, int, int, int]  # left, top, right, bottom


@dataclass(frozen=True)
class _View:
    """One plane, upright, from which any part can be rendered without touching the rest."""

    colour: np.ndarray
    alpha: np.ndarray | None
    opaque: float
    window: tuple[float, float]  # the values shown as black and white

    def render(self, box: Box) -> Image.Image:
        part = np.s_[box[1] : box[3], box[0] : box[2]]
        low, high = self.window
        level = np.nan_to_num((self.colour[part].astype(np.float32) - low) / (high - low))
        level = level.clip(0, 1) * 255
        if self.alpha is not None:
            opacity = np.nan_to_num(self.alpha[part][..., None] / self.opaque).clip(0, 1)
            level = _BACKGROUND + (level - _BACKGROUND) * opacity
        return Image.fromarray(as_rgb(np.rint(level).astype(np.uint8)))

    def overview(self, size: tuple[int, int]) -> Image.Image:
        height, width = self.colour.shape[:2]
        factor = max(1, max(height, width) // _COLUMN)
        reduced = Image.new("RGB", (math.ceil(width / factor), math.ceil(height / factor)))
        step = factor * math.ceil(512 / factor)
        for top in range(0, height, step):
            for left in range(0, width, step):
                block = self.render((left, top, left + step, top + step))
                reduced.paste(block.reduce(factor), (left // factor, top // factor))
        return reduced.resize(size, Image.Resampling.LANCZOS)


def comparison_sheet(before: Picture, after: Picture) -> Picture:
    """Both overviews side by side, over crops at 100%. A stack shows its middle plane."""
    count, index = len(after.planes), len(after.planes) // 2
    window = _window(after.planes[index], after.white)
    views = [_view(picture, index, window) for picture in (before, after)]
    height, width = views[0].colour.shape[:2]
    scale = min(1.0, _COLUMN / max(width, height))
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    boxes = _choose_crops(*views)

    crops_top = _LABEL + size[1] + _LABEL
    sheet_size = (2 * _COLUMN + 4 * _GAP, crops_top + min(height, _CROP) + _GAP)
    sheet = Image.new("RGB", sheet_size, (_BACKGROUND,) * 3)
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
    plane_label = f", plane {index + 1} of {count}" if count > 1 else ""
    for column, (title, view) in enumerate(zip(("Before", "After"), views, strict=True)):
        left = _GAP + column * (_COLUMN + 2 * _GAP)
        draw.text((left, 5), title + plane_label, _TEXT, font)
        sheet.paste(view.overview(size), (left, _LABEL))
        for number, box in enumerate(boxes, 1):
            x0, y0, x1, y1 = (round(edge * scale) for edge in box)
            draw.rectangle((left + x0, _LABEL + y0, left + x1, _LABEL + y1), outline=_MARK)
            draw.text((left + x0 + 4, _LABEL + y0), str(number), _MARK, font)
            crop_left = left + (number - 1) * (_CROP + _GAP)
            draw.text((crop_left, crops_top - _LABEL + 5), f"{number}: 100%", _TEXT, font)
            sheet.paste(view.render(box), (crop_left, crops_top))

    icc = after.metadata.icc or equivalent_profile(after.metadata, grey=False)
    metadata = Metadata(icc=b"" if is_grey_profile(icc) else icc)
    return Picture([np.array(sheet)], [None], 255.0, "png", metadata)


def _view(picture: Picture, index: int, window: tuple[float, float]) -> _View:
    orientation, alpha = picture.metadata.orientation, picture.alphas[index]
    return _View(
        upright(picture.planes[index], orientation),
        None if alpha is None else upright(alpha, orientation),
        picture.white,
        window,
    )


def _window(plane: np.ndarray, white: float) -> tuple[float, float]:
    """Black to white, unless the result is a measurement on some scale of its own."""
    sample = plane[:: plane.shape[0] // 512 + 1, :: plane.shape[1] // 512 + 1].astype(np.float64)
    sample = sample[np.isfinite(sample)]
    if plane.dtype == np.uint8 or not sample.size:
        return 0.0, white
    low, high = (float(value) for value in np.percentile(sample, (0.1, 99.9)))
    fills_range = low > -white / 4 and white / 8 < high < white * 2
    return (0.0, white) if fills_range or low == high else (low, high)


def _choose_crops(before: _View, after: _View) -> list[Box]:
    """The most detailed place, the one that lost most noise, and the one that changed most."""
    height, width = after.colour.shape[:2]
    boxes = [
        (left, top, min(left + _CROP, width), min(top + _CROP, height))
        for top in _starts(height)
        for left in _starts(width)
    ]
    scores = {box: _scores(before.render(box), after.render(box)) for box in boxes}
    chosen = []
    for criterion in zip(*scores.values(), strict=True):
        ranked = [box for _, box in sorted(zip(criterion, boxes, strict=True), reverse=True)]
        chosen += [box for box in ranked if box not in chosen][:1]
    return chosen


def _starts(length: int) -> list[int]:
    """Evenly spread crops that do not overlap."""
    count = min(max(1, length // _CROP), _CANDIDATES_A_SIDE)
    return [max(0, round((i + 0.5) * length / count - _CROP / 2)) for i in range(count)]


def _scores(before: Image.Image, after: Image.Image) -> tuple[float, float, float]:
    old, new = (np.asarray(image.convert("L"), np.float32) for image in (before, after))
    detail = _roughness(np.asarray(after.convert("L").reduce(4), np.float32))
    gain = (new.mean() + 1) / (old.mean() + 1)
    return detail, float(gain * _roughness(old) - _roughness(new)), float(np.abs(new - old).mean())


def _roughness(grey: np.ndarray) -> float:
    return float(sum(np.abs(np.diff(grey, axis=axis)).sum() for axis in (0, 1)) / grey.size)

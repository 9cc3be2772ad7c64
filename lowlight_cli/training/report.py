"""One picture of a training run: its loss curve, and held-out crops before and after."""

import io

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

CROP, COLUMNS, MARGIN, PLOT = 256, 4, 28, 220
INK, CURVE = "#202020", "#1f6fd0"


def report_png(title: str, losses: list[float], rows: dict[str, Tensor]) -> bytes:
    """Each row holds the same crops, N x 3 x H x W; the last row sets how they are brightened."""
    width = COLUMNS * CROP + 2 * MARGIN
    sheet = Image.new("RGB", (width, PLOT + 3 * MARGIN + len(rows) * (CROP + MARGIN)), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
    draw.text((MARGIN, 6), title, INK, font)
    draw.rectangle((MARGIN, MARGIN, width - MARGIN, MARGIN + PLOT), outline=INK)
    curve = np.array([part.mean() for part in np.array_split(losses, min(len(losses), 100))])
    heights = (curve - curve.min()) / (np.ptp(curve) or 1)
    xs = np.linspace(MARGIN, width - MARGIN, len(curve))
    draw.line(list(zip(xs, MARGIN + PLOT * (0.95 - 0.9 * heights), strict=True)), CURVE, 2)
    caption = f"loss over {len(losses)} steps, between {curve.min():.4g} and {curve.max():.4g}"
    draw.text((MARGIN, MARGIN + PLOT + 4), caption, INK, font)

    last = list(rows.values())[-1]
    busiest = last.std((1, 2, 3)).argsort(descending=True)[:COLUMNS]
    gains = 1 / last[busiest].amax((1, 2, 3), keepdim=True).clamp(0.1, 1)
    for row, (label, crops) in enumerate(rows.items()):
        top = PLOT + 3 * MARGIN + row * (CROP + MARGIN)
        draw.text((MARGIN, top - 22), label, INK, font)
        shown = (crops[busiest] * gains).clamp(0, 1).mul(255).round().to(torch.uint8)
        for column, crop in enumerate(shown.permute(0, 2, 3, 1).numpy()):
            enlarged = Image.fromarray(crop).resize((CROP, CROP), Image.Resampling.NEAREST)
            sheet.paste(enlarged, (MARGIN + column * CROP, top))
    encoded = io.BytesIO()
    sheet.save(encoded, "PNG")
    return encoded.getvalue()

"""Between stored pixel values and the 0 to 1 RGB that a model works in."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from lowlight_cli.errors import LowlightError
from lowlight_cli.imaging.samples import strips

RANGE_SAMPLES = 1024  # along each side
OUTLIER_SHARE = 1e-4


@dataclass(frozen=True)
class Levels:
    black: float
    white: float
    ceiling: float  # integer results are clipped to this; floats never are

    @classmethod
    def declared(cls, white: float, white_level: float | None = None) -> Levels:
        return cls(0.0, white_level or white, white)

    @classmethod
    def used(cls, plane: np.ndarray, white: float) -> Levels:
        """The range that deep data really spans, such as 12 bits in 16, hot pixels aside."""
        if plane.dtype == np.uint8:
            return cls.declared(white)
        sample = subsampled(plane, RANGE_SAMPLES).astype(np.float64)
        low, high = np.quantile(sample, [OUTLIER_SHARE, 1 - OUTLIER_SHARE]).tolist()
        return cls(low, high if high > low else low + 1, white)

    def _is_plain(self, pixels: np.ndarray) -> bool:
        return pixels.dtype == np.uint8 and self.white == 255

    def to_unit(self, pixels: np.ndarray, device: torch.device) -> Tensor:
        """N x H x W x 1 or 3 to N x 3 x H x W. Values past black or white are clipped."""
        if self._is_plain(pixels):
            unit = _sent(pixels, device).permute(0, 3, 1, 2).contiguous().float().div_(255)
        else:
            unit = _sent(self._scaled(pixels).clip(0, 1).astype(np.float32), device)
            unit = unit.permute(0, 3, 1, 2)
        return unit.expand(-1, 3, -1, -1).contiguous()

    def from_unit(self, unit: Tensor, original: np.ndarray) -> np.ndarray:
        """The inverse, which gives back to each pixel whatever `to_unit` clipped from it."""
        if original.shape[3] == 1:
            # Averaged this way, three equal channels give exactly their value.
            unit = unit[:, :1] + (unit - unit[:, :1]).mean(1, keepdim=True)
        if self._is_plain(original):
            planar = (unit * 255).round_().clamp_(0, 255).to(torch.uint8)
            return torch.stack(planar.unbind(1), 3).cpu().numpy()
        seen = self._scaled(original).clip(0, 1).astype(np.float32)
        change = torch.stack(unit.unbind(1), 3).cpu().numpy() - seen
        values = original + change * _wide(original)(self.white - self.black)
        if original.dtype.kind != "f":
            values = np.rint(values).clip(np.iinfo(original.dtype).min, self.ceiling)
        return values.astype(original.dtype)

    def _scaled(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels.astype(_wide(pixels)) - self.black) / (self.white - self.black)


def _wide(pixels: np.ndarray) -> type[np.floating]:
    """A float type that holds these pixels exactly."""
    return np.result_type(pixels.dtype, np.float32).type


def _sent(pixels: np.ndarray, device: torch.device) -> Tensor:
    tensor = torch.from_numpy(pixels)
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def subsampled(plane: np.ndarray, most: int) -> np.ndarray:
    """A view with at most `most` pixels along each side."""
    rows, columns = (-(-length // most) for length in plane.shape[:2])
    return plane[rows // 2 :: rows, columns // 2 :: columns]


def is_finite(plane: np.ndarray) -> bool:
    return plane.dtype.kind != "f" or all(
        np.isfinite(plane[rows]).all() for rows in strips(*plane.shape[:2])
    )


def require_finite(planes: list[np.ndarray]) -> None:
    if not all(map(is_finite, planes)):
        raise LowlightError("it holds NaN or infinite pixels; fill them in first")

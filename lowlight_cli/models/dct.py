"""The four DCT bands of DEnet's frequency prior (eq. 8-10)."""

import math

import torch
from torch import Tensor


def dct_matrix(size: int, device: torch.device) -> Tensor:
    """Orthonormal DCT-II: frequencies x positions."""
    index = torch.arange(size, device=device)
    matrix = torch.cos(index[:, None] * (index + 0.5) * math.pi / size) * math.sqrt(2 / size)
    matrix[0] /= math.sqrt(2)
    return matrix


def dct_bands(image: Tensor) -> Tensor:
    """N x C x H x W to N x 4C x H x W: two low bands, then two high ones."""
    height, width = image.shape[2:]
    rows, columns = dct_matrix(height, image.device), dct_matrix(width, image.device)
    u, v = (torch.arange(size, device=image.device) for size in (height, width))
    t, frequency = min(height, width) / 10, u[:, None] + v
    middle = (frequency > 2 * t) & (frequency <= 4 * t)
    masks = torch.stack([frequency <= t, frequency <= 3 * t, middle, frequency >= 5 * t])
    spectrum = rows @ image @ columns.T
    return (rows.T @ (spectrum[:, None] * masks[:, None]) @ columns).flatten(1, 2)

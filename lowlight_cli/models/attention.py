"""Transformer blocks that attend across channels, as in Restormer."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lowlight_cli.models.convolution import Conv


class ChannelNorm(nn.LayerNorm):
    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


def _projection(inputs: int, outputs: int, depthwise: bool) -> nn.Module:
    mixing = Conv(inputs, outputs, 1)
    if not depthwise:
        return mixing
    return nn.Sequential(mixing, nn.Conv2d(outputs, outputs, 3, padding=1, groups=outputs))


class Block(nn.Module):
    """Cross-attention when it has a prior to take its queries from, self-attention otherwise."""

    def __init__(self, width: int, prior_width: int, expansion: float, depthwise: bool) -> None:
        super().__init__()
        hidden = int(width * expansion)
        self.attention_norm, self.gate_norm = ChannelNorm(width), ChannelNorm(width)
        self.query = _projection(prior_width or width, width, depthwise)
        self.key, self.value = (_projection(width, width, depthwise) for _ in range(2))
        self.gate, self.gated = (_projection(width, hidden, depthwise) for _ in range(2))
        self.attention_out, self.gate_out = Conv(width, width, 1), Conv(hidden, width, 1)
        self.temperature = nn.Parameter(torch.tensor(4.0))
        self.skip_scales = nn.Parameter(torch.ones(2, width, 1, 1))

    def forward(
        self, x: Tensor, prior: Tensor | None, attention: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        normed = self.attention_norm(x)
        if attention is None:
            query, key = (
                F.normalize(t.flatten(2).float(), dim=2)
                for t in (self.query(normed if prior is None else prior), self.key(normed))
            )
            attention = (query @ key.mT * self.temperature).softmax(2)  # N x width x width
        mixed = (self.value(normed).flatten(2).mT @ attention.mT).mT.unflatten(2, x.shape[2:])
        scales = self.skip_scales.to(x.dtype)
        x = self.attention_out(mixed).addcmul(x, scales[0])
        normed = self.gate_norm(x)
        gated = F.gelu(self.gate(normed)) * self.gated(normed)
        return self.gate_out(gated).addcmul(x, scales[1]), attention


class Transformer(nn.Module):
    """Attention is a statistic of the whole picture. Given `frozen` matrices, the rest is local."""

    def __init__(
        self, blocks: int, width: int, prior_width: int, expansion: float, depthwise: bool
    ) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(
            Block(width, prior_width, expansion, depthwise) for _ in range(blocks)
        )

    def forward(
        self, x: Tensor, prior: Tensor | None = None, frozen: list[Tensor] | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        matrices = []
        for index, block in enumerate(self.blocks):
            x, attention = block(x, prior, frozen[index] if frozen else None)
            matrices.append(attention)
        return x, matrices

"""Records the layers that a residual U-Net calls, and writes them in ncnn's format.

The numbered settings are in ncnn's docs/developer-guide/operators.md.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch.nn.functional as F

MAGIC = 7767517
FP32_TAG = bytes(4)
CONVOLUTIONS = {F.conv2d: "Convolution", F.conv_transpose2d: "Deconvolution"}


@dataclass(eq=False)
class Blob:
    """Stands in for a tensor, and remembers the layer that makes it."""

    kind: str = "Input"
    sources: Sequence[Blob] = ()
    settings: str = ""
    weights: bytes = b""
    readers: list[Blob] = field(default_factory=list)

    def __post_init__(self) -> None:
        for source in self.sources:
            source.readers.append(self)

    @classmethod
    def __torch_function__(
        cls, func: Any, types: Any, args: tuple[Any, ...], kwargs: dict[str, Any] | None = None
    ) -> Blob:
        kind = CONVOLUTIONS[func]
        x, filters, bias, (stride, _), (padding, _), *_ = args
        if kind == "Deconvolution":
            filters = filters.transpose(0, 1)
        settings = f"0={len(filters)} 1={filters.shape[2]} 3={stride} 4={padding} 5=1"
        weights = FP32_TAG + filters.numpy().tobytes() + bias.numpy().tobytes()
        return Blob(kind, (x,), f"{settings} 6={filters.numel()}", weights)

    def add_(self, other: Blob) -> Blob:
        return Blob("BinaryOp", (self, other), "0=0")

    def relu_(self) -> Blob:
        """Fused into the convolution before it."""
        assert self.kind == "Convolution" and not self.readers
        self.settings += " 9=1"
        return self


def written(inputs: list[Blob], outputs: list[Blob]) -> tuple[str, bytes]:
    """The layers and their weights. Inputs are named in0, in1..., and outputs out0, out1..."""
    lines, weights = [], []
    copies: dict[Blob, list[str]] = {}  # ncnn wants a name of its own for each reader

    def write(kind: str, sources: list[str], names: list[str], settings: str = "") -> None:
        words = kind, names[0], len(sources), len(names), *sources, *names, settings
        lines.append(" ".join(map(str, words)))

    def visit(blob: Blob) -> None:
        for source in blob.sources:
            if source not in copies:
                visit(source)
        name = f"in{inputs.index(blob)}" if blob in inputs else f"blob{len(lines)}"
        write(blob.kind, [copies[each].pop() for each in blob.sources], [name], blob.settings)
        weights.append(blob.weights)
        copies[blob] = [f"{name}.{number}" for number in range(len(blob.readers))]
        if blob in outputs:
            copies[blob].insert(0, f"out{outputs.index(blob)}")
        write("Split", [name], copies[blob])

    for output in outputs:
        if output not in copies:
            visit(output)
    blobs = sum(1 + len(blob.readers) for blob in copies) + len(outputs)
    return "\n".join([str(MAGIC), f"{len(lines)} {blobs}", *lines]), b"".join(weights)

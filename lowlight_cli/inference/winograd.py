"""Runs U-Nets through ncnn, whose Winograd convolutions beat PyTorch's on a CPU in fp32."""

import weakref
from typing import Any

import ncnn
import torch
from torch import Tensor, nn

from lowlight_cli.errors import LowlightError
from lowlight_cli.inference.ncnn_graph import Blob, written
from lowlight_cli.models.unet import UNet, UNetShape

NARROWEST = 32  # below this width, Winograd's transforms cost more than they save

# Keeps freed features for the next tile. ncnn holds only a pointer, so it must outlive every net.
_POOL = ncnn.PoolAllocator()


def _check(status: int) -> None:
    if status:
        raise LowlightError(f"ncnn failed with status {status}: there may be too little memory")


def _loaded(layers: str, weights: bytes, threads: int) -> ncnn.Net:
    net = ncnn.Net()
    weakref.finalize(net, _POOL.clear)
    options = net.opt
    options.num_threads = threads
    options.blob_allocator = options.workspace_allocator = _POOL
    options.use_fp16_packed = options.use_fp16_storage = options.use_fp16_arithmetic = False
    # That leaves 4 x 4 outputs at a time, which is the fastest at these widths.
    options.use_winograd23_convolution = options.use_winograd63_convolution = False
    _check(net.load_param_mem(layers))
    net.load_model_mem(weights)
    return net


def _through(extractors: list[ncnn.Extractor], batch: Tensor, source: str, result: str) -> Tensor:
    results = []
    for extractor, features in zip(extractors, batch.contiguous().numpy(), strict=True):
        _check(extractor.input(source, ncnn.Mat(features)))
        status, extracted = extractor.extract(result)
        _check(status)
        results.append(torch.from_numpy(extracted.numpy()))
    return torch.stack(results)


class WinogradUNet(nn.Module):
    """Takes the place of a `UNet`. Of its features only the coarsest leave ncnn."""

    def __init__(self, unet: UNet) -> None:
        super().__init__()
        packed: Any = Blob()
        *skips, coarsest = unet.encode(packed)
        returned: Any = Blob()
        outputs: list[Any] = [coarsest, unet.decode([*skips, returned])]
        self.graph = written([packed, returned], outputs)
        self.nets: dict[int, ncnn.Net] = {}  # ncnn fixes the number of threads when it loads

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"nets": {}}

    def encode(self, packed: Tensor) -> list[Any]:
        threads = torch.get_num_threads()
        if threads not in self.nets:
            self.nets[threads] = _loaded(*self.graph, threads)
        extractors = [self.nets[threads].create_extractor() for _ in packed]
        return [extractors, _through(extractors, packed, "in0", "out0")]

    def decode(self, features: list[Any]) -> Tensor:
        extractors, coarsest = features
        return _through(extractors, coarsest, "in1", "out1")

    def forward(self, packed: Tensor) -> Tensor:
        return self.decode(self.encode(packed))


def _gains(shape: UNetShape) -> bool:
    """At the papers' full resolution, ncnn is slower and takes gigabytes."""
    return shape.cell > 1 and not shape.decoder_width and shape.widths[0] >= NARROWEST


def use_winograd(model: nn.Module) -> None:
    for name, module in list(model.named_modules()):
        if isinstance(module, UNet) and _gains(module.shape):
            model.set_submodule(name, WinogradUNet(module))

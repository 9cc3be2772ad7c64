"""Where the network runs, and in what precision."""

import os
import re

import torch

from lowlight_cli.errors import UsageError

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def available_devices() -> list[str]:
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    return [*gpus, *(["mps"] if torch.backends.mps.is_available() else []), "cpu"]


def choose_device(name: str) -> torch.device:
    """Under torchrun, "auto" and "cuda" give each local rank a GPU of its own."""
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise UsageError(f"unknown device {name!r}: use auto, cpu, cuda, cuda:N or mps")
    available, gpus = available_devices(), torch.cuda.device_count()
    if name in ("auto", "cuda") and gpus:
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")) % gpus)
    if name == "auto":
        return torch.device(available[0])
    if name in available:
        return torch.device(name)
    if name.startswith("cuda") and not torch.backends.cuda.is_built():
        cause = f"this build of PyTorch ({torch.__version__}) has no CUDA support"
    elif name.startswith("cuda") and not gpus:
        cause = "CUDA finds no NVIDIA GPU with a working driver"
    else:
        cause = f"this machine has only {', '.join(available)}"
    raise UsageError(f"cannot use {name}: {cause}")


def choose_precision(name: str, device: torch.device) -> str:
    """Reduced precision only where the hardware has it: emulated, it is slower than fp32."""
    if name in DTYPES:
        return name
    if name != "auto":
        raise UsageError(f"unknown precision {name!r}: use auto, {', '.join(DTYPES)}")
    if device.type == "cuda":
        major, _ = torch.cuda.get_device_capability(device)
        return "bf16" if major >= 8 else "fp16" if major == 7 else "fp32"
    if device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16"):
        return "bf16"
    return "fp32"


def computing_in(precision: str, device: torch.device) -> torch.autocast:
    """Layers run in `precision`; pictures and the sums made of them stay in fp32."""
    reduced = precision != "fp32"
    return torch.autocast(device.type, DTYPES[precision] if reduced else None, enabled=reduced)

"""Muon in fp32. PyTorch's is always bf16, which can take most of a step where it is emulated."""

from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM, WEIGHT_DECAY = 0.9, 0.02
ADAM_RMS = 0.2  # updates are scaled to this, so that Adam's learning rates carry over
# Of the odd polynomial that pushes every singular value towards 1, and how often it is applied.
LINEAR, CUBIC, QUINTIC, ITERATIONS = 3.4445, -4.775, 2.0315, 4


def _orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(ITERATIONS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(
            gram.addmm(gram, gram, beta=CUBIC, alpha=QUINTIC), matrix, beta=LINEAR
        )
    return matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: list[nn.Parameter]) -> None:
        super().__init__(matrices, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for matrix in group["params"]:
            if matrix.grad is None:
                continue
            state = self.state[matrix]
            if not state:
                state["momentum_buffer"] = torch.zeros_like(matrix)
            momentum = state["momentum_buffer"].lerp_(matrix.grad, 1 - MOMENTUM)
            update = _orthogonalised(matrix.grad.lerp(momentum, MOMENTUM))
            matrix.mul_(1 - group["lr"] * WEIGHT_DECAY)
            matrix.sub_(update, alpha=group["lr"] * ADAM_RMS * max(matrix.shape) ** 0.5)

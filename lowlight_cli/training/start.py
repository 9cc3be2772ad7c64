"""The model that a training run begins with."""

import torch

from lowlight_cli.errors import UsageError
from lowlight_cli.methods import ENHANCER
from lowlight_cli.models.catalogue import build_model, preset
from lowlight_cli.models.contract import Model
from lowlight_cli.training.request import SCRATCH, TrainingRequest
from lowlight_cli.weights.format import load_weights, read_header
from lowlight_cli.weights.resolve import resolve_weights

OWN_PHOTOS = "The trainer's own photos."


def starting_model(request: TrainingRequest) -> tuple[Model, str]:
    """With the credit that the trained weights will carry."""
    method = request.method or ENHANCER
    if request.start == SCRATCH:
        torch.manual_seed(request.seed)
        model, credit = build_model(preset(method, request.size or "compact")), OWN_PHOTOS
    else:
        spec = request.start or method
        path = resolve_weights(spec, method)
        info = read_header(path)
        if request.method not in (None, info.method):
            raise UsageError(f"{spec} holds {info.method} weights, not {request.method}")
        if request.size not in (None, info.size):
            raise UsageError(f"{spec} is not of the {request.size} size; add --from scratch")
        model = load_weights(path)
        credit = f"{info.credit.removesuffix(OWN_PHOTOS).strip()} {OWN_PHOTOS}".strip()
    if request.pairs and not model.config.method.startswith("n2n"):
        raise UsageError("only the n2n methods learn from --pairs")
    return model, credit

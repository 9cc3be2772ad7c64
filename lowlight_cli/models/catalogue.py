"""From a method's name and size to its config, and from a config to its model."""

from lowlight_cli.models.adarenet import SHAPES
from lowlight_cli.models.contract import Model
from lowlight_cli.models.denoiser import DenoiserConfig, DenoiserModel

Config = DenoiserConfig


def preset(method: str, size: str) -> Config:
    return DenoiserConfig(method, SHAPES[size])


def build_model(config: Config) -> Model:
    return DenoiserModel(config)

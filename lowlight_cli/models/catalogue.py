"""From a method's name and size to its config, and from a config to its model."""

from lowlight_cli.methods import ENHANCER
from lowlight_cli.models.adarenet import SHAPES
from lowlight_cli.models.contract import Model
from lowlight_cli.models.denet import CONFIGS, DEnet, DEnetConfig
from lowlight_cli.models.denoiser import DenoiserConfig, DenoiserModel

Config = DEnetConfig | DenoiserConfig


def preset(method: str, size: str) -> Config:
    return CONFIGS[size] if method == ENHANCER else DenoiserConfig(method, SHAPES[size])


def build_model(config: Config) -> Model:
    return DEnet(config) if isinstance(config, DEnetConfig) else DenoiserModel(config)

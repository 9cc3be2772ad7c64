"""From a method's name and size to its config, and from a config to its model."""

from lowlight_cli.methods import DEFAULT_DENOISER, ENHANCER
from lowlight_cli.models.adarenet import SHAPES
from lowlight_cli.models.contract import Model
from lowlight_cli.models.denet import CONFIGS, DEnet, DEnetConfig
from lowlight_cli.models.denoiser import DenoiserConfig, DenoiserModel

Config = DEnetConfig | DenoiserConfig
# The default denoiser is trained for long enough to use more blocks, at the levels that cost least.
DEFAULT_DEPTHS = (1, 2, 4)


def preset(method: str, size: str) -> Config:
    if method == ENHANCER:
        return CONFIGS[size]
    config = DenoiserConfig(method, SHAPES[size])
    deeper = (method, size) == (DEFAULT_DENOISER, "compact")
    return config.with_depths(DEFAULT_DEPTHS) if deeper else config


def build_model(config: Config) -> Model:
    return DEnet(config) if isinstance(config, DEnetConfig) else DenoiserModel(config)

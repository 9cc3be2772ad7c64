"""A denoising network as a model that the runner can tile."""

from dataclasses import dataclass

from lowlight_cli.methods import objective_and_network
from lowlight_cli.models.adarenet import AdaReNet, NetworkShape
from lowlight_cli.models.contract import Model


@dataclass(frozen=True)
class DenoiserConfig:
    method: str
    shape: NetworkShape


class DenoiserModel(Model):
    def __init__(self, config: DenoiserConfig) -> None:
        super().__init__()
        self.config = config
        self.network = AdaReNet(objective_and_network(config.method)[1], config.shape)

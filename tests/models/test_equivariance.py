import numpy as np
import pytest
import torch

from lowlight_cli.api import Denoiser
from lowlight_cli.models.adarenet import SHAPES, AdaReNet
from lowlight_cli.models.convolution import Conv, expand_filters
from lowlight_cli.models.fconv import Fconv


def randomised(network):
    torch.manual_seed(0)
    for layer in network.modules():
        if isinstance(layer, Conv):
            layer.bias.data.normal_(0, 0.1)
            if not layer.weight.any():
                layer.weight.data.normal_(0, 0.05)
    return network.eval()


def turn_error(function, image, turns=1):
    straight = function(image).rot90(turns, (-2, -1))
    return ((function(image.rot90(turns, (-2, -1))) - straight).norm() / straight.norm()).item()


@pytest.mark.parametrize("size", SHAPES)
@torch.no_grad()
def test_only_the_equivariant_network_commutes_with_quarter_turns(size):
    image = torch.rand(1, 3, 64, 96, generator=torch.Generator().manual_seed(1))
    errors = {}
    for name in ("plain", "equivariant"):
        network = randomised(AdaReNet(name, SHAPES[size]))
        errors[name] = turn_error(lambda x, network=network: network(x).noise, image)
    assert errors["equivariant"] < 1e-4 < 0.1 < errors["plain"]


@pytest.mark.parametrize("objective", ["n2n", "n2v", "r2r"])
@pytest.mark.parametrize("correlated", [False, True])
def test_bundled_eq_methods_commute_and_plain_ones_do_not(objective, correlated):
    noise = np.random.default_rng(0).normal(0, 0.08, (3, 97, 161))
    if correlated:
        noise = (noise[:, 1:, 1:] + noise[:, :-1, 1:] + noise[:, 1:, :-1] + noise[:, :-1, :-1]) / 2
    image = torch.from_numpy(noise[:, :96, :160] + np.linspace(0.2, 0.8, 160)).float()
    equivariant = Denoiser(f"{objective}-eq", precision="fp32")
    for turns in (1, 2, 3):
        assert turn_error(equivariant, image, turns) < 1e-4
    assert turn_error(Denoiser(objective, precision="fp32"), image) > 1e-3


@pytest.mark.parametrize("rotations", [4, 8, 12])
@torch.no_grad()
def test_any_multiple_of_four_rotations_is_exact(rotations):
    width = 2 * rotations
    layers = torch.nn.Sequential(
        Fconv(3, width, 5, "lift", rotations=rotations),
        torch.nn.ReLU(),
        Fconv(width, width, 5, rotations=rotations),
        torch.nn.ReLU(),
        Fconv(width, 3, 5, "output", rotations=rotations),
    )
    assert turn_error(randomised(layers), torch.rand(1, 3, 20, 20)) < 1e-4


@torch.no_grad()
def test_six_rotations_are_exact_for_half_turns():
    layers = torch.nn.Sequential(
        Fconv(3, 12, 5, "lift", rotations=6),
        torch.nn.ReLU(),
        Fconv(12, 3, 5, "output", rotations=6),
    )
    assert turn_error(layers, torch.rand(1, 3, 20, 20), turns=2) < 1e-4


@torch.no_grad()
def test_expanded_filters_give_the_same_result():
    network, image = randomised(AdaReNet("adaptive", SHAPES["compact"])), torch.rand(1, 3, 32, 48)
    before = network(image).noise
    expand_filters(network)
    assert not any(isinstance(layer, Conv) for layer in network.modules())
    torch.testing.assert_close(network(image).noise, before)


def test_paper_networks_have_about_the_authors_sizes():
    for name, authors in (("plain", 991_000), ("equivariant", 248_000)):
        count = sum(p.numel() for p in AdaReNet(name, SHAPES["paper"]).parameters())
        assert count == pytest.approx(authors, rel=0.06)

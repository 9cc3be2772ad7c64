import pytest
import torch

from lowlight_cli.training.muon import Muon


@pytest.mark.parametrize("shape", [(8, 72), (48, 12), (16, 16)])
def test_it_moves_as_pytorchs_muon_does(shape):
    torch.manual_seed(0)
    start = torch.randn(shape)
    ours, theirs = (torch.nn.Parameter(start.clone()) for _ in range(2))
    reference = torch.optim.Muon(
        [theirs], weight_decay=0.02, momentum=0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw"
    )
    optimisers = Muon([ours]), reference
    for _ in range(5):
        ours.grad = theirs.grad = torch.randn(shape)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = 0.1
            optimiser.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - start).norm()

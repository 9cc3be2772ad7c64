import copy
import pickle

import numpy as np
import pytest
import torch

from lowlight_cli.api import Denoiser, Enhancer
from lowlight_cli.inference.winograd import WinogradUNet, use_winograd
from lowlight_cli.models.catalogue import build_model, preset
from lowlight_cli.models.convolution import expand_filters
from lowlight_cli.models.unet import UNet


@pytest.mark.parametrize("method", ["denet", "n2n", "n2v-eq", "n2n-eq+"])
@pytest.mark.parametrize("cells", [(1, 1), (3, 5)])
@torch.inference_mode()
def test_ncnn_finds_the_noise_that_pytorch_finds(method, cells):
    torch.manual_seed(0)
    model = build_model(preset(method, "compact")).eval()
    for parameter in model.parameters():
        if not parameter.any():
            parameter.normal_(0, 0.05)
    expand_filters(model)
    fast = copy.deepcopy(model.requires_grad_(False))
    use_winograd(fast)
    assert any(isinstance(module, WinogradUNet) for module in fast.modules())
    left = [name for name, module in fast.named_modules() if isinstance(module, UNet)]
    assert left == (["network.branches.plain"] if method.endswith("+") else [])

    pictures = torch.rand(2, 3, *(count * model.multiple for count in cells))
    expected = model.find_noise(pictures)
    assert (fast.find_noise(pictures) - expected).abs().max() < 1e-4 * expected.abs().max()


@pytest.mark.parametrize("kind", [Enhancer, Denoiser])
def test_a_restorer_that_has_run_can_be_sent_to_another_process(kind, scene, noisy):
    restore, photo = kind(device="cpu", precision="fp32"), noisy(scene(40, 56) // 3, 5)
    expected = restore(photo)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(restore))(photo), expected)

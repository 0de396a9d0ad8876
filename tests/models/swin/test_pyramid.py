import torch

from foreframe.models.swin.pyramid import by_corners, sampled


def test_sampling_by_corners_gives_the_values_and_gradients_of_grid_sample():
    generator = torch.Generator().manual_seed(0)
    maps = torch.rand(2, 3, 5, 7, generator=generator).requires_grad_()
    points = 40 * torch.rand(2, 4, 9, 2, generator=generator) - 5
    results = sampled(maps, points, 4), by_corners(maps, points / 4)
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*(torch.autograd.grad(r.square().sum(), maps) for r in results))


def test_off_the_cpu_no_gradient_passes_through_grid_sample():
    def operations(device):
        maps = torch.ones(1, 2, 4, 4, device=device, requires_grad=True)
        nodes = [sampled(maps, torch.ones(1, 1, 3, 2, device=device)).grad_fn]
        for node in nodes:
            nodes += [parent for parent, _ in node.next_functions if parent]
        return " ".join(node.name() for node in nodes)

    assert "GridSampler" in operations("cpu")
    assert not any(name in operations("meta") for name in ("GridSampler", "IndexSelect", "Gather"))

"""SwinUNet3D beside its plain version, and one stage beside MONAI's.

    python -m benchmarks.swinunet3d_speed [CASE ...] [--device cuda] [--compile] [--processor-time]

Each row runs in a process of its own, for its peak memory. MONAI is skipped if not installed, and
bfloat16 where it would be emulated.
"""

import argparse
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from multiprocessing import get_context

import torch
from torch.utils.flop_counter import FlopCounterMode

from foreframe.nn import build
from foreframe.nn.blocks import SwinStage
from foreframe.training.devices import autocast, has_bfloat16
from tests.models.swinunet3d import plain_swin

_SECONDS, _MOST_CALLS = 3.0, 20  # of repeats after the first call
_LONG = 15.0  # seconds; a first call as long as this is not repeated

Timer = Callable[[], float]


@dataclass(frozen=True)
class Case:
    """An input of (batch, y, x, channels); for a stage, (batch, y, x, depth) tokens."""

    work: str
    dim: int
    shape: tuple[int, int, int, int]


CASES = {
    "forward": Case("forward", 192, (1, 495, 436, 8)),
    "step": Case("step", 96, (1, 256, 256, 8)),
    "stage": Case("stage", 192, (1, 124, 109, 8)),
    "small": Case("forward", 16, (1, 16, 8, 2)),
    "small-step": Case("step", 16, (64, 16, 8, 2)),
    "batch": Case("forward", 96, (64, 40, 36, 2)),
}


def stage_call(case: Case, version: str, device: torch.device) -> Callable[[], torch.Tensor]:
    """The published first stage, on the layout that each version takes."""
    batch, rows, columns, depth = case.shape
    tokens = torch.randn(batch, depth, rows, columns, case.dim, device=device)
    stage: torch.nn.Module
    if version == "MONAI":
        from monai.networks.nets.swin_unetr import BasicLayer

        stage = BasicLayer(case.dim, 4, 8, (1, 8, 8), [0.0] * 4, mlp_ratio=1.0, qkv_bias=True)
        tokens = tokens.movedim(4, 1)
    else:
        stage = SwinStage(
            case.dim, 8, [0.0] * 4, window=(1, 8, 8), shift=(0, 4, 4), mask_padding=False
        )
    stage.to(device).eval()
    return partial(torch.compile(stage) if version == "compiled" else stage, tokens)


def call_of(case: Case, version: str, precision: str, device: torch.device) -> Callable[[], object]:
    mixed = partial(autocast, torch.device("cpu") if device.type == "meta" else device, precision)
    if case.work == "stage":
        return torch.no_grad()(mixed()(stage_call(case, version, device)))
    batch, rows, columns, channels = case.shape
    network = build("swinunet3d-2021", dim=case.dim, channels=channels).to(device)
    frames = torch.rand(batch, 12, rows, columns, channels, device=device)
    run = partial(plain_swin.forward, network) if version == "plain" else network
    forward = mixed()(partial(torch.compile(run) if version == "compiled" else run, frames))
    if case.work == "forward":
        network.eval()
        return torch.no_grad()(forward)
    optimizer = torch.optim.AdamW(network.parameters(), 1e-4, fused=True)
    truth = frames[:, :6].clone()

    def step() -> None:
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(forward(), truth).backward()
        optimizer.step()

    return step


def measure(
    case: Case, version: str, precision: str, device: torch.device, timer: Timer
) -> tuple[float, ...]:
    """Seconds of the first call and of the best one, and the peak gigabytes."""
    torch.manual_seed(0)
    call, times = call_of(case, version, precision, device), []
    while sum(times[1:]) < _SECONDS and len(times) < _MOST_CALLS and sum(times) < _LONG:
        began = timer()
        call()
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        times.append(timer() - began)
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux counts KiB
    peak = torch.cuda.max_memory_allocated(device) if device.type == "cuda" else resident
    return times[0], min(times), peak / 1e9


def gigaflop(case: Case) -> float:
    """In the matrix products of foreframe's version, with no branch dropped or computed twice."""
    forward = replace(case, work="forward") if case.work == "step" else case
    with torch.device("meta") as meta:
        call = call_of(forward, "foreframe", "float32", meta)
    with FlopCounterMode(display=False) as counter:
        call()
    return counter.get_total_flops() * (3 if case.work == "step" else 1) / 1e9


def matrix_rate(timer: Timer) -> float:
    """GFLOP/s of a large float32 product on the processor, to compare machines by."""
    matrix, times = torch.rand(2048, 2048), []
    for _ in range(12):
        began = timer()
        matrix @ matrix
        times.append(timer() - began)
    return 2 * 2048**3 / min(times) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--compile", action="store_true", help="add rows for torch.compile")
    parser.add_argument("--processor-time", action="store_true", help="for one thread")
    given = parser.parse_args()
    timer = time.process_time if given.processor_time else time.perf_counter
    precisions, rate = ["float32", *["bfloat16"] * has_bfloat16(given.device)], matrix_rate(timer)
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads, {rate:.0f} GFLOP/s")
    print("| Case | Version | Precision | First call, s | Best, s | Speed-up | Peak GB |")
    for name in given.cases or CASES:
        case, baseline = CASES[name], None
        versions = ["plain"] if case.work != "stage" else ["MONAI"] if find_spec("monai") else []
        for version in [*versions, "foreframe", *["compiled"] * given.compile]:
            for precision in precisions:
                with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                    job = fresh.submit(measure, case, version, precision, given.device, timer)
                first, best, peak = job.result()
                baseline = baseline or best
                figures = f"{first:.3g} | {best:.3g} | {baseline / best:.1f}x | {peak:.2f}"
                print(f"| {name} | {version} | {precision} | {figures} |", flush=True)
        if given.device.type == "cpu":
            print(f"| {name} | products alone | float32 | | {gigaflop(case) / rate:.3g} | | |")


if __name__ == "__main__":
    main()

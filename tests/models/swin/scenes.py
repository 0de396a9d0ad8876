"""Simulated maps with a known kind of structure."""

import numpy as np


def drifting(frames=40, size=40, velocity=(1.5, -1.0), seed=0):
    """Showers that cross a wrapped map at (x, y) cells a step."""
    rng = np.random.default_rng(seed)
    ky, kx = np.meshgrid(*[np.fft.fftfreq(size)] * 2, indexing="ij")
    spectrum = np.fft.fft2(rng.normal(size=(size, size))) * np.exp(-(kx**2 + ky**2) * 150)
    moves = np.exp(
        -2j * np.pi * np.arange(frames)[:, None, None] * (kx * velocity[0] + ky * velocity[1])
    )
    return np.maximum(20 * np.fft.ifft2(spectrum * moves).real, 0).astype(np.float32)


def tides(frames=200, period=13, seed=0):
    """A cycle of no calendar's length, in another phase in each cell, under noise."""
    rng = np.random.default_rng(seed)
    angles = 2 * np.pi * (np.arange(frames)[:, None, None] / period + rng.random((5, 6)))
    return 10 + 3 * np.sin(angles) ** 3 + rng.normal(0, 0.3, angles.shape)


def sparse(frames=120, seed=0):
    """Counts along a few roads, with the rate behind them."""
    rng = np.random.default_rng(seed)
    rate = rng.gamma(2, 0.3, (24, 24)) * (rng.random((24, 24)) < 0.2)
    return rng.poisson(rate, (frames, 24, 24)).astype(np.uint8), rate

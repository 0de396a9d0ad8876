"""Random fields and flaws that the simulated maps are built from."""

import numpy as np
from numpy.random import Generator


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def pattern(rng: Generator, size: tuple[int, int], length: float, count: int = 1) -> np.ndarray:
    """(count, y, x) smooth fields of about unit variance, with features `length` cells long."""
    rows, columns = (
        np.exp(1j * rng.normal(0, 1 / length, (count, 16, 1)) * np.arange(side)) for side in size
    )
    phases = np.exp(2j * np.pi * rng.random((count, 16, 1)))
    return np.asarray(((rows * phases).mT @ columns).real / 8**0.5, np.float32)


def wandering(rng: Generator, steps: int, lifetimes: np.ndarray, order: float) -> np.ndarray:
    """(steps, series) of unit variance. An `order` of 1 is rough, and 2 has lasting trends."""
    length = 64 * -(-int(1.25 * steps + 32) // 64)
    frequencies = 2 * np.sin(np.pi * np.fft.rfftfreq(length).astype(np.float32))[:, None]
    gains = (1 + (frequencies * lifetimes.astype(np.float32)) ** 2) ** (-order / 2)
    gains *= np.sqrt(length / 2 / (gains**2).mean(0))
    white = rng.standard_normal((len(gains), 2 * len(lifetimes)), np.float32).view(np.complex64)
    return np.asarray(np.fft.irfft(white * gains, length, axis=0)[:steps], np.float32)


def waves(
    rng: Generator,
    steps: int,
    size: tuple[int, int],
    slope: float,
    lifetime: float,
    order: float,
    speed: float = 0,
) -> np.ndarray:
    """(steps, y, x) of unit variance: a sum of waves of all lengths that drift, grow and fade.

    `slope` is how much stronger long waves are than short ones, which also fade sooner.
    """
    count = 20
    lengths = np.geomspace(3, log_uniform(rng, 1, 8) * max(*size, 4), count)
    lifetimes = lifetime * (lengths / lengths[-1]) ** rng.uniform(0, 0.6)
    amplitudes = wandering(rng, steps, np.repeat(lifetimes, 2), order).view(np.complex64)
    numbers = 2 * np.pi / lengths * np.exp(2j * np.pi * rng.random(count))
    if speed:
        heading = 6 * rng.random() + wandering(rng, steps, np.array([5 * lifetime]), 2)
        travelled = np.cumsum(speed * np.exp(1j * heading), 0)
        amplitudes *= np.exp(-1j * (travelled * numbers.conj()).real.astype(np.float32))
    rows, columns = np.indices(size).reshape(2, -1)
    angles = numbers.real[:, None] * columns + numbers.imag[:, None] * rows
    strengths = lengths**slope / np.linalg.norm(lengths**slope)
    shapes = np.stack([np.cos(angles), -np.sin(angles)], 1) * strengths[:, None, None]
    values = amplitudes.view(np.float32) @ shapes.reshape(2 * count, -1).astype(np.float32)
    return np.reshape(values, (steps, *size))


def with_gaps(rng: Generator, frames: np.ndarray, chance: float) -> np.ndarray:
    """(time, y, x) frames with, by `chance`, an area that is never covered; and now and then
    with lost frames, lost cells, or a part that drops out for a while.
    """
    size = frames.shape[1], frames.shape[2]
    if rng.random() < chance:
        rows, columns = np.indices(size) / max(size) - rng.uniform(0.2, 0.8, (2, 1, 1))
        beyond = np.hypot(rows, columns) > rng.uniform(0.45, 0.8)
        holes = pattern(rng, size, max(size) / 6)[0] > rng.uniform(0.5, 2)
        frames[:, beyond if rng.random() < 0.6 else holes] = np.nan
    if rng.random() < 0.08:
        frames[rng.random(len(frames)) < rng.uniform(0.02, 0.2)] = np.nan
    if rng.random() < 0.04:
        frames[rng.random(frames.shape, np.float32) < log_uniform(rng, 0.01, 0.6)] = np.nan
    if rng.random() < 0.04:
        part = pattern(rng, size, max(size) / 3)[0] > 0.7
        frames[(rng.random(len(frames)) < 0.2)[:, None, None] & part] = np.nan
    return frames

"""Simulated radar and satellite maps: fields that move, turn, grow and decay at many scales."""

import numpy as np
import torch
from numpy.random import Generator
from torch.nn import functional as F

from foreframe.pretraining.maps.parts import log_uniform, pattern, with_gaps

SIDE = 96
_DOMAIN = 128  # the periodic field that a map looks at
_BANDS = 24  # of lifetimes


def showers(rng: Generator, times: np.ndarray) -> np.ndarray:
    """(times, SIDE, SIDE) of rain rate, reflectivity, cloud or a smooth field, at any few times."""
    kind = rng.choice(["rate", "reflectivity", "cloud", "smooth"], p=[0.76, 0.08, 0.08, 0.08])
    smooth = kind == "smooth" or rng.random() < 0.04
    speed = log_uniform(rng, 0.3, 12) * (rng.random() > 0.06)
    velocity = speed * np.exp(2j * np.pi * rng.random())
    field = _carried(rng, _cascade(rng, times, smooth), times, velocity)
    if rng.random() < 0.75:
        field += rng.uniform(0.2, 1.5) * _systems(rng, times, velocity)
    if rng.random() < 0.5:  # hills and coasts hold rain in place
        field += rng.uniform(0, 0.5) * pattern(rng, (SIDE, SIDE), log_uniform(rng, 3, 30))
    if not smooth:
        field += log_uniform(rng, 0.005, 0.12) * rng.standard_normal(field.shape, np.float32)
    if kind == "smooth":
        return with_gaps(rng, field, 0.2)
    field -= np.quantile(field[:3, ::4, ::4], 1 - 0.9 * rng.uniform(0.17, 1) ** 2)
    if kind == "rate":
        skew, drizzle = rng.uniform(0.3, 1.6), rng.choice([0, 0.5 * rng.random()])
        ceiling = rng.uniform(2.5, 7)  # the heaviest cores level off
        field = (field > 0) * (np.expm1(ceiling * np.tanh(skew * field / ceiling)) + drizzle)
        if rng.random() < 0.3:  # beams that are blocked, or too high far from the radar
            field *= np.exp(0.25 * pattern(rng, (SIDE, SIDE), log_uniform(rng, 2, 30)))
    elif kind == "reflectivity":
        field = (field > 0) * (field + rng.uniform(0, 4))
    else:
        field = np.clip(field * log_uniform(rng, 0.5, 4), 0, 1)
    return with_gaps(rng, field.astype(np.float32), 0.35)


def _cascade(rng: Generator, times: np.ndarray, smooth: bool) -> np.ndarray:
    """A Gaussian field with a power-law spectrum, in which small features live the shortest."""
    rows, columns = np.fft.fftfreq(_DOMAIN)[:, None], np.fft.rfftfreq(_DOMAIN)
    turn, stretch = rng.uniform(0, np.pi), log_uniform(rng, 1, 1.7)  # bands and fronts
    along = (columns * np.cos(turn) + rows * np.sin(turn)) * stretch
    across = (rows * np.cos(turn) - columns * np.sin(turn)) / stretch
    numbers = np.hypot(along, across).clip(0.5 / _DOMAIN)
    outer, inner = log_uniform(rng, 50, 600), log_uniform(rng, 4, 25)
    slope = rng.uniform(3, 4.5) if smooth else rng.uniform(2.2, 3.3)
    amplitude = (1 + (numbers * outer) ** 2) ** (-slope / 4)
    amplitude *= (1 + (numbers * inner) ** 2) ** (-rng.uniform(0, 2.5) / 4)
    amplitude *= _DOMAIN / np.sqrt(2 * (amplitude**2).mean())

    centres = np.geomspace(numbers.min(), numbers.max(), _BANDS)
    bands = np.rint(np.interp(np.log(numbers), np.log(centres), range(_BANDS))).astype(int)
    lifetime = log_uniform(rng, 3, 300) if smooth else log_uniform(rng, 1.2, 14)
    lifetimes = lifetime * (16 * centres) ** -rng.uniform(0.5, 1.15)
    apart = np.abs(times[:, None] - times) / lifetimes[:, None, None]
    likeness = np.exp(-(apart ** rng.uniform(1, 1.9 if smooth else 1.65)))
    mixing = np.linalg.cholesky(likeness + 1e-7 * np.eye(len(times))).astype(np.float32)
    white = rng.standard_normal((bands.size, len(times), 2), np.float32)
    mixed = torch.view_as_complex(torch.from_numpy(mixing[bands.ravel()]) @ torch.from_numpy(white))
    # A rain system does not move quite as the cells in it do.
    drift = rng.normal(0, 0.1 if smooth else 0.5, 2) * rng.random()
    slip = 2 * np.pi * (rows * drift[0] + columns * drift[1]) / (1 + (32 * numbers) ** 2)
    angles = torch.from_numpy(slip * times[:, None, None]).float()
    spectra = mixed.T.reshape(angles.shape) * torch.polar(
        torch.from_numpy(amplitude).float(), angles
    )
    return np.asarray(torch.fft.irfft2(spectra).numpy())


def _systems(rng: Generator, times: np.ndarray, velocity: complex) -> np.ndarray:
    """Fronts and clear areas, which last for hours and lag behind the cells that cross them."""
    count, drift = 12, velocity * complex(rng.uniform(0.3, 1.05), rng.normal(0, 0.2))
    numbers = rng.normal(0, 1 / log_uniform(rng, 12, 50), (2, count)) * [[1], [rng.uniform(0.2, 1)]]
    numbers = (numbers[0] + 1j * numbers[1]) * np.exp(2j * np.pi * rng.random())
    rates = rng.normal(0, log_uniform(rng, 0.01, 0.07), count) - (numbers.conj() * drift).real
    phases = np.exp(1j * (times[:, None] * rates + 2 * np.pi * rng.random(count)))
    rows, columns = (
        np.exp(1j * k[:, None] * np.arange(SIDE)) for k in (numbers.imag, numbers.real)
    )
    return np.asarray(((rows.T * phases[:, None]) @ columns).real * (2 / count) ** 0.5, np.float32)


def _carried(rng: Generator, field: np.ndarray, times: np.ndarray, velocity: complex) -> np.ndarray:
    """The field as seen from the ground, under a wind that varies over the map and in time."""
    speed = float(abs(velocity))
    eddies = (
        (0.1 + 0.15 * speed) * rng.random() * pattern(rng, (SIDE, SIDE), rng.uniform(25, 70), 2)
    )
    wind = eddies + np.array([velocity.real, velocity.imag], np.float32)[:, None, None]
    veer = rng.normal(0, 0.004 + 0.004 * speed, (2, 1, 1)).astype(np.float32)
    steps = times.astype(np.float32)[:, None, None, None]
    places = np.indices((SIDE, SIDE), np.float32) - steps * wind - steps**2 * veer
    grid = torch.from_numpy(places).remainder(_DOMAIN).permute(0, 2, 3, 1) * (2 / _DOMAIN) - 1
    wrapped = F.pad(torch.from_numpy(field)[:, None], (0, 1, 0, 1), mode="circular")
    return F.grid_sample(wrapped, grid, align_corners=True)[:, 0].numpy()

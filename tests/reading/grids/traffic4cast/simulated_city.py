"""A simulated city, in the competition's layout."""

import h5py
import numpy as np

SIZE = (11, 9)


def write(path, array, **layout):
    path.parent.mkdir(parents=True, exist_ok=True)
    layout = layout or {"chunks": (1, *array.shape[1:]), "compression": "gzip"}
    with h5py.File(path, "w") as file:
        file.create_dataset("array", data=array, **layout)
    return array


def read(path):
    with h5py.File(path) as file:
        return file["array"][:]


def traffic(rng, road, *shape):
    """Sparse volumes on the roads, each with a speed."""
    volume = rng.poisson(0.7, (*shape, *road.shape, 4)) * road[..., None]
    speed = rng.integers(20, 256, volume.shape) * (volume > 0)
    return np.stack([volume, speed], -1).reshape(*shape, *road.shape, 8).astype(np.uint8)


def write_city(root, name="BERLIN", days=3, frames=40, competition="temporal", seed=0):
    """The city goes into root/data, and its tests' true frames into root/truth."""
    rng, folder = np.random.default_rng(seed), root / "data" / name
    road = rng.random(SIZE) < 0.6
    links = 255 * (rng.random((8, *SIZE)) < 0.5)
    static = (np.concatenate([rng.integers(1, 256, (1, *SIZE)), links]) * road).astype(np.uint8)
    for day in range(days):
        write(folder / f"training/2019-01-{day + 2:02}_{name}_8ch.h5", traffic(rng, road, frames))
    write(folder / f"{name}_static.h5", static)
    write(folder / f"{name}_test_{competition}.h5", traffic(rng, road, 3, 12))
    starts = np.array([[0, 0], [6, 240], [2, 100]], np.uint8)
    write(folder / f"{name}_test_additional_{competition}.h5", starts)
    write(root / f"truth/{name}/{name}_test_{competition}.h5", traffic(rng, road, 3, 6))
    write(root / f"truth/{name}/{name}_static.h5", static)
    return folder

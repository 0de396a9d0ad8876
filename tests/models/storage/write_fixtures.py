"""Write the stored folders of the present format: run this once, for a release that has a new one.

    python -m tests.models.storage.write_fixtures

Folders that exist are left alone. Those of a released format are never written again.
"""

from unittest.mock import patch

import numpy as np
import torch

import foreframe as ff
from foreframe.models.storage.migrations import FORMAT
from tests.models.storage.scenes import HORIZON, SCENES
from tests.models.storage.test_stored_models import STORED, data_for
from tests.samples import EVERY_MODEL, numbers, quick
from tests.samples import HORIZON as PLAIN_HORIZON


def tiny_decoder():
    """A folder holds its whole network, so the scenes start from a small, untrained one."""
    from foreframe.nn import build

    torch.manual_seed(0)
    return build("decoder", width=8, heads=2, blocks=1, head_width=32)


def write_plain(home):
    for kind, name in EVERY_MODEL:
        if not (out := home / f"{kind}-{name}").exists():
            data = data_for(kind)
            model = ff.fit(data, PLAIN_HORIZON, name, out=out, **quick(name))
            np.save(out / "expected.npy", numbers(model.forecast(data, quantiles=[0.1, 0.9])))


@patch("foreframe.models.decoder.forecaster.bundled", tiny_decoder)
def write_scenes(home):
    for name, scene in SCENES.items():
        if not (out := home / name).exists():
            ff.fit(scene.before(scene.origins[0]), HORIZON, scene.model, out=out, **scene.options)
            found = {"forecasts": scene.forecasts(ff.load(out)), "truth": scene.truth()}
            np.savez_compressed(
                out / "expected.npz", **{k: np.float32(v) for k, v in found.items()}
            )


if __name__ == "__main__":
    write_plain(STORED / f"format-{FORMAT}")
    write_scenes(STORED / f"format-{FORMAT}")

import subprocess
import sys

import pytest

import foreframe as ff
from foreframe.models.catalog import NETWORKS


@pytest.mark.parametrize("name", NETWORKS)
def test_each_network_is_built_by_name_or_from_its_public_classes(name):
    network, config = (getattr(ff.nn, each) for each in NETWORKS[name].network)
    built = ff.nn.build(name, **({"dim": 8} if name.startswith("swin") else {}))
    assert (type(built), type(built.config)) == (network, config)
    assert network(built.config).state_dict().keys() == built.state_dict().keys()


def test_importing_one_network_loads_no_other_and_no_reader():
    script = "import sys; from foreframe.nn import SwinUNet3D; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert {name for name in modules if name.startswith("foreframe") and "network" in name} == {
        "foreframe.models.swinunet3d.network"
    }
    assert not modules & {"pandas", "xarray"}
    with pytest.raises(ImportError):
        from foreframe.nn import UNet  # noqa: F401

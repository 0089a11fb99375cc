import ast
import subprocess
import sys
from pathlib import Path

import pytest

import fdalab as fl

SOURCE = Path(fl.__file__).parent
MAY_IMPORT = {
    "core": set(),
    "functional": {"core"},
    "additive": {"core"},
    "wavelets": {"core"},
    "nonlinear": {"core", "wavelets"},
    "robust": {"core"},
    "studies": {"core", "wavelets", "nonlinear", "robust"},
}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_run_one_way(package):
    imported = {
        node.module.split(".")[1]
        for path in (SOURCE / package).glob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("fdalab.")
    }
    assert imported - {package} <= MAY_IMPORT[package]


def test_import_loads_nothing_heavy():
    code = "import sys, fdalab; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"matplotlib", "statsmodels", "IPython", "ipywidgets", "jupyterlab"}


def test_data_sets_have_their_documented_sizes():
    assert fl.datasets.canadian_weather("precipitation").values.shape == (35, 365)
    assert fl.datasets.growth().info["sex"].value_counts().to_dict() == {"girl": 54, "boy": 39}
    assert len(fl.datasets.tecator(duplicates=True).values) == 215
    assert fl.datasets.tecator().values.shape == (215 - 22, 100)
    sea = fl.datasets.sea_surface()
    assert len(fl.cut_waves(sea["time"], sea["elevation"]).values) == 534

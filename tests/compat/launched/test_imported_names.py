import importlib

import pytest

from baselines_repro.legacy.openai.imported import IMPORTED
from baselines_repro.legacy.stable.paths import _IMPORTED


def test_a_name_that_a_module_had_imported_is_the_one_in_its_home():
    tables = {"baselines": IMPORTED, "stable_baselines": {path: [source] for path, source in _IMPORTED.items()}}
    for package, table in tables.items():
        for path, sources in table.items():
            for home, names in (source.split(":") for source in sources):
                for name, _, own in (pair.partition("=") for pair in names.split(",")):
                    found = getattr(importlib.import_module(f"{package}.{path}"), name)
                    assert found is getattr(importlib.import_module(home), own or name), (path, name)


def test_the_statistics_of_the_first_ddpg():
    from baselines.ddpg.util import mpi_max, mpi_mean, mpi_std, mpi_sum

    assert [function([-3.0, -1.0]) for function in (mpi_mean, mpi_std, mpi_max, mpi_sum)] == pytest.approx(
        [-2, 1, -1, -4]
    )
    assert mpi_mean([]) == mpi_std(5) == 0

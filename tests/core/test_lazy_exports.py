import importlib

import pytest

OURS = ["baselines_repro" + name for name in ("", ".stable_api", ".stable_api.common", ".ppo2", ".her", ".moac")]


@pytest.mark.parametrize("name", [*OURS, "gail", "gail.vae", "deepq_branching"])
def test_a_package_has_the_names_that_it_lists_and_no_others(name):
    package = importlib.import_module(name)
    assert [export for export in package.__all__ if not hasattr(package, export)] == []
    with pytest.raises(AttributeError, match=f"module '{name}' has no attribute 'missing'"):
        _ = package.missing

import numba
import pytest

from baselines_repro.core.jit import compiled


def test_numbas_switch_for_debugging_leaves_plain_python(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
    assert compiled(lambda number: number + 2**70)(1) == 2**70 + 1


@pytest.mark.skipif(not hasattr(numba.config, "CACHE_LOCATOR_CLASSES"), reason="This Numba cannot be denied a folder.")
def test_it_compiles_where_no_folder_can_hold_the_cache(monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    kernel = compiled(lambda number: number + 1)
    assert kernel(1) == 2 and kernel.signatures and kernel.stats.cache_path is None

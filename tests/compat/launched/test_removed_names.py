import collections
import importlib
import inspect
import random
import sys
import types

import matplotlib.style
import numba
import numpy as np
import pandas as pd
import pytest
import yaml

from baselines_repro.legacy.libraries.patches import PATCHES


def test_numpy_has_its_aliases():
    assert [np.zeros(1, kind).dtype.kind for kind in (np.float, np.int, np.bool, np.object, np.str)] == [*"fibOU"]
    assert np.fromstring(b"ab", np.uint8).tolist() == np.fromstring("97 98", sep=" ").tolist() == [97, 98]
    assert np.asscalar(np.product([[2, 3]], axis=1)) == 6 and -np.Inf == np.NINF and np.isnan(np.NaN)


def test_arrays_are_copied_if_they_must_be_and_may_be_ragged():
    row = np.zeros(2)
    assert np.array(1, copy=False) == 1 and np.array(row, copy=False) is row is np.asarray(row) is not np.array(row)
    assert np.array([(row, 1, False)] * 4).shape == np.asarray([(row, 1, False)] * 4).shape == (4, 3)
    assert np.stack(row for _ in range(3)).shape == np.vstack(map(np.array, [row] * 3)).shape == (3, 2)
    with pytest.raises(ValueError, match="inhomogeneous"):
        np.array([[1], [1, 2]], np.float32)


def test_libraries_see_numpy_as_it_is():
    assert numba.njit(lambda x: np.array([x, x]).sum())(2) == 4


def test_the_standard_library_and_yaml_have_their_old_ways():
    assert isinstance([], collections.Iterable)
    assert inspect.getargspec(lambda a, b=1, **more: None)[::2] == (["a", "b"], "more")
    assert sorted(random.sample({1, 2}, 2)) == [1, 2]
    assert yaml.load("gamma: 0.9") == {"gamma": 0.9}


def test_one_of_numpys_integers_is_a_seed():
    random.seed(np.int64(3))
    assert random.random() == random.Random(3).random()


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="Python no longer has the grammar of 3.6.")
def test_async_is_a_name_in_a_module_of_python_3_6(tmp_path, monkeypatch):
    (tmp_path / "of_2017.py").write_text(
        "def optimizer(async=0):\n    return async\ngiven = dict(async=optimizer(async=1))"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert importlib.import_module("of_2017").given == {"async": 1}


def test_yaml_reads_the_zoos_settings_and_makes_no_other_call():
    assert yaml.load(yaml.dump(settings := collections.OrderedDict(normalize=True, layers=[64]))) == settings
    with pytest.raises(yaml.YAMLError):
        yaml.load("!!python/object/apply:os.getcwd []")


def test_pandas_has_its_old_methods():
    prices = pd.DataFrame({"open": [np.nan]}).append({"open": 2.0}, ignore_index=True)
    assert prices.fillna(method="backfill").as_matrix().tolist() == [[2], [2]]
    assert list(prices.append(prices).open.fillna(0).iteritems()) == [(0, 0), (1, 2)] * 2


def test_the_release_is_installed_for_those_who_ask():
    assert pytest.importorskip("pkg_resources").get_distribution("stable_baselines").version == "2.10.2"


def test_seaborns_styles_have_their_old_names():
    with matplotlib.style.context("seaborn-darkgrid"):
        assert matplotlib.rcParams["axes.grid"]


def test_a_module_that_left_its_library_is_found_there():
    import joblib
    from sklearn.externals import joblib as bundled

    assert bundled is joblib and joblib.__name__ == joblib.__spec__.name == "joblib"


def test_pyglet_opens_no_hidden_window_without_a_screen(monkeypatch):
    monkeypatch.setattr("baselines_repro.core.envs.video.has_screen", lambda: False)
    PATCHES["pyglet"](pyglet := types.SimpleNamespace(options={"shadow_window": True}))
    assert pyglet.options == {"shadow_window": False}


def test_numba_has_jitclass_at_its_top():
    assert numba.jitclass is numba.experimental.jitclass

import collections
import inspect
import random

import numba
import numpy as np
import pytest
import yaml


def test_numpy_has_its_aliases():
    assert [np.zeros(1, kind).dtype.kind for kind in (np.float, np.int, np.bool, np.object, np.str)] == [*"fibOU"]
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

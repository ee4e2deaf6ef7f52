import importlib

import pytest

from baselines_repro.legacy.libraries import moved_modules


def test_the_old_modules_are_found():
    from sklearn.cross_validation import train_test_split
    from sklearn.preprocessing.data import MinMaxScaler

    assert train_test_split([1, 2, 3, 4], shuffle=False) == [[1, 2, 3], [4]]
    assert MinMaxScaler is importlib.import_module("sklearn.preprocessing").MinMaxScaler
    for path in moved_modules._NOW_PRIVATE:
        assert importlib.util.find_spec(moved_modules._MOVED[f"sklearn.{path}"])
    with pytest.raises(ImportError):
        from sklearn.cross_validation import KFold  # noqa: F401 (Its first argument now means something else.)


def test_old_arguments_are_taken():
    from sklearn import manifold, metrics, preprocessing

    assert preprocessing.OneHotEncoder(sparse=False).fit_transform([[0], [1]]).tolist() == [[1, 0], [0, 1]]
    assert metrics.mean_squared_error([0], [3], squared=False) == 3
    assert manifold.TSNE(n_iter=300).get_params()["max_iter"] == 300

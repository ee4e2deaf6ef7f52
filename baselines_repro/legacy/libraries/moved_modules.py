"""Modules that have moved within their library, or have left it and are now installed by themselves."""

import importlib
import importlib.abc
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

# scikit-learn made these private. Scripts import from them, and their pickled scalers and models name them.
_NOW_PRIVATE = (
    *("datasets.samples_generator", "decomposition.pca", "ensemble.forest", "linear_model.base", "manifold.t_sne"),
    *("linear_model.logistic", "metrics.classification", "metrics.regression", "mixture.gaussian_mixture"),
    *("neighbors.kde", "preprocessing.data", "preprocessing.label", "utils.testing"),
)
# After a colon come the only names that still take the same arguments.
_MOVED = {
    "matplotlib.finance": "mpl_finance",
    "pandas.util.testing": "pandas.testing",
    "sklearn.cross_validation": "sklearn.model_selection:cross_val_predict,cross_val_score,train_test_split",
    "sklearn.externals.joblib": "joblib",
    "sklearn.externals.six": "six",
    "sklearn.grid_search": "sklearn.model_selection:GridSearchCV,ParameterGrid,ParameterSampler,RandomizedSearchCV",
    **{f"sklearn.{path}": f"sklearn.{path.replace('.', '._')}" for path in _NOW_PRIVATE},
}


class Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(fullname, self) if fullname in _MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        path, _, names = _MOVED[module.__name__].partition(":")
        todays = importlib.import_module(path)
        if names:
            vars(module).update({name: getattr(todays, name) for name in names.split(",")})
        else:
            sys.modules[module.__name__] = todays

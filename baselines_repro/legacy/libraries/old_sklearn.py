"""The arguments that scikit-learn has renamed or dropped. Its old modules are in `moved_modules`."""

from collections.abc import Callable
from typing import Any

from baselines_repro.legacy.libraries.replacing import Function, renaming, replaces


def _metrics(metrics: Any) -> None:
    @replaces(metrics, "mean_squared_error")
    def _error(mean_square: Function, *args: Any, squared: bool = True, **kwargs: Any) -> Any:
        return (mean_square if squared else metrics.root_mean_squared_error)(*args, **kwargs)


PATCHES: dict[str, Callable[[Any], None]] = {
    "sklearn.manifold": lambda module: replaces(module.TSNE, "__init__")(renaming(n_iter="max_iter")),
    "sklearn.metrics": _metrics,
    "sklearn.preprocessing": lambda module: replaces(module.OneHotEncoder, "__init__")(
        renaming(sparse="sparse_output")
    ),
}

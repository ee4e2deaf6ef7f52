"""What is done to each library once it has been imported, and the patches that take only a few lines."""

import collections
import collections.abc
import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

from baselines_repro.legacy import project
from baselines_repro.legacy.callers import supply
from baselines_repro.legacy.libraries import (
    old_matplotlib,
    old_pillow,
    old_python,
    old_sklearn,
    open_mpi,
    own_loads,
    terminals,
)
from baselines_repro.legacy.stable import release


def _yaml(yaml: Any) -> None:
    def ordered_dict(loader: Any, node: Any) -> collections.OrderedDict:
        return collections.OrderedDict(*loader.construct_sequence(node, deep=True))

    yaml.load.__defaults__ = (yaml.FullLoader,)
    # The zoo's config.yml is one. No other call is allowed back.
    yaml.FullLoader.add_constructor("tag:yaml.org,2002:python/object/apply:collections.OrderedDict", ordered_dict)


def _tensorboard(summary: Any) -> None:
    """Such as `custom_scalar_pb` and `pr_curve`, which are now only in `summary.v1`."""
    if v1 := getattr(summary, "v1", None):
        supply(summary, **{name: own for name, own in vars(v1).items() if name[0] != "_"})


def _numba(numba: Any) -> None:
    supply(numba, jitclass=importlib.import_module("numba.experimental").jitclass)


def _pytest(pytest: Any) -> None:
    """`pytest.warns(None)` recorded whatever warnings there were, and asked for none."""
    warns = pytest.warns

    @functools.wraps(warns)
    def old_warns(expected_warning: Any = Warning, *args: Any, **kwargs: Any) -> Any:
        if expected_warning is None and not (args or kwargs):
            return pytest.WarningsRecorder(_ispytest=True)
        return warns(expected_warning, *args, **kwargs)

    pytest.warns = old_warns


def _pyglet(pyglet: Any) -> None:
    """Importing its `gl` or `window` opens a hidden window, which stops even a task that is never drawn."""
    if not importlib.import_module("baselines_repro.core.envs.video").has_screen():
        pyglet.options["shadow_window"] = False


def _hooks(hooks: Any) -> None:
    hooks.EarlierCallback.asked_for_by = release.asking_for_earlier(project.program_folder())


def _pkg_resources(resources: Any) -> None:
    """The zoo asks it which release is installed. Importing a project's copy from here could close a cycle."""
    version = getattr(sys.modules.get("stable_baselines"), "__version__", release.__version__)
    resources.working_set.add(resources.Distribution(__file__, project_name="stable_baselines", version=version))


PATCHES: dict[str, Callable[[Any], object]] = {
    **old_matplotlib.PATCHES,
    **old_pillow.PATCHES,
    **old_python.PATCHES,
    **old_sklearn.PATCHES,
    **own_loads.PATCHES,
    **dict.fromkeys(
        (
            "scipy",
            *(f"scipy.{part}" for part in ("integrate", "linalg", "misc", "ndimage", "signal", "spatial.transform")),
        ),
        lambda module: importlib.import_module("baselines_repro.legacy.libraries.old_scipy").restore(module),
    ),
    "baselines_repro.stable_api.common.hooks": _hooks,
    "numba": _numba,
    "numpy": lambda _: importlib.import_module("baselines_repro.legacy.libraries.old_numpy"),
    "optuna": lambda module: importlib.import_module("baselines_repro.legacy.libraries.old_optuna").restore(module),
    "pandas": lambda _: importlib.import_module("baselines_repro.legacy.libraries.old_pandas"),
    "pkg_resources": _pkg_resources,
    "pyglet": _pyglet,
    "pytest": _pytest,
    "subprocess": open_mpi.accept_options,
    "tensorboard.summary": _tensorboard,
    "termios": terminals.restore,
    "torch": lambda _: importlib.import_module("baselines_repro.legacy.libraries.old_torch"),
    "yaml": _yaml,
}

"""What NumPy, pandas and other libraries had in 2020 and have since dropped."""

import collections
import collections.abc
import functools
import importlib
import math
import warnings
from collections.abc import Callable
from typing import Any

from baselines_repro.legacy.callers import PicklableModule, caller, is_users

_NUMPY_BUILTINS = {"float": float, "int": int, "complex": complex, "object": object, "str": str, "unicode": str}
_NUMPY_RENAMED = {
    **dict.fromkeys(("Inf", "Infinity", "infty", "PINF"), "inf"),
    **dict.fromkeys(("NaN", "NAN"), "nan"),
    **{"float_": "float64", "complex_": "complex128", "cfloat": "complex128", "longfloat": "longdouble"},
    **{"bool8": "bool_", "int0": "intp", "uint0": "uintp", "string_": "bytes_", "unicode_": "str_"},
    **{"product": "prod", "cumproduct": "cumprod", "alltrue": "all", "sometrue": "any", "round_": "round"},
    **{"trapz": "trapezoid", "row_stack": "vstack", "mat": "asmatrix"},
}
_ArgSpec = collections.namedtuple("_ArgSpec", "args varargs keywords defaults")


def _supply(module: Any, **names: Any) -> None:
    for name, value in names.items():
        vars(module).setdefault(name, value)


def _forgiving(make: Callable[..., Any], copy: bool | None) -> Callable[..., Any]:
    """`np.array` as it was: `copy=False` copies if it must, and ragged rows make an array of objects."""

    @functools.wraps(make)
    def old_array(object: Any, dtype: Any = None, *args: Any, copy: bool | None = copy, **kwargs: Any) -> Any:
        try:
            return make(object, dtype, *args, copy=copy or None, **kwargs)
        except ValueError as error:
            if dtype is not None or "inhomogeneous" not in str(error):
                raise
        return make(object, "O", *args, **kwargs)

    return old_array


def _taking_iterators(join: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(join)
    def old_join(arrays: Any, *args: Any, **kwargs: Any) -> Any:
        return join(arrays if hasattr(arrays, "__getitem__") else list(arrays), *args, **kwargs)

    return old_join


def _taking_bytes(parse: Callable[..., Any], view: Callable[..., Any]) -> Callable[..., Any]:
    def fromstring(string: Any, dtype: Any = float, count: int = -1, sep: str = "") -> Any:
        return parse(string, dtype, count, sep=sep) if sep else view(string, dtype, count).copy()

    return fromstring


def _numpy(np: Any) -> None:
    _supply(np, **_NUMPY_BUILTINS, **{old: getattr(np, new) for old, new in _NUMPY_RENAMED.items()})
    _supply(np, NINF=-math.inf, PZERO=0.0, NZERO=-0.0, math=math, warnings=warnings)
    _supply(np, VisibleDeprecationWarning=np.exceptions.VisibleDeprecationWarning, AxisError=np.exceptions.AxisError)
    _supply(
        np,
        asscalar=lambda a: a.item(),
        alen=len,
        asfarray=lambda a, dtype=float: np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else float),
        in1d=lambda *args, **kwargs: np.isin(*args, **kwargs).ravel(),
    )
    changed = {
        "array": _forgiving(np.array, copy=True),
        "asarray": _forgiving(np.asarray, copy=None),
        "fromstring": _taking_bytes(np.fromstring, np.frombuffer),
        **{name: _taking_iterators(getattr(np, name)) for name in ("stack", "vstack", "hstack")},
    }
    np.__class__ = type("module", (PicklableModule,), {name: _for_users(name, old) for name, old in changed.items()})


def _for_users(name: str, old: Any) -> property:
    """A module's attribute that libraries see as it is: they rely on its errors, and Numba on its identity."""

    def get(module: Any) -> Any:
        return old if is_users(caller().f_code.co_filename) else vars(module)[name]

    return property(get, lambda module, value: vars(module).update({name: value}))


def _inspect(inspect: Any) -> None:
    _supply(inspect, getargspec=lambda func: _ArgSpec(*inspect.getfullargspec(func)[:4]))


def _random(random: Any) -> None:
    sample = random.Random.sample

    @functools.wraps(sample)
    def sample_sets_too(self: Any, population: Any, k: int, **options: Any) -> list[Any]:
        is_set = isinstance(population, collections.abc.Set)
        return sample(self, tuple(population) if is_set else population, k, **options)

    random.Random.sample = sample_sets_too
    random.sample = random.sample.__self__.sample


def _yaml(yaml: Any) -> None:
    def ordered_dict(loader: Any, node: Any) -> collections.OrderedDict:
        return collections.OrderedDict(*loader.construct_sequence(node, deep=True))

    yaml.load.__defaults__ = (yaml.FullLoader,)
    # The zoo's config.yml is one. No other call is allowed back.
    yaml.FullLoader.add_constructor("tag:yaml.org,2002:python/object/apply:collections.OrderedDict", ordered_dict)


def _pandas(pd: Any) -> None:
    def append(table: Any, other: Any, ignore_index: bool = False, **options: Any) -> Any:
        parts = other if isinstance(other, list) else [other]
        if table.ndim == 2 and not all(isinstance(part, pd.DataFrame) for part in parts):
            parts = [pd.DataFrame(parts)]  # They are rows.
        return pd.concat([table, *parts], ignore_index=ignore_index, **options)

    def as_matrix(table: Any, columns: Any = None) -> Any:
        return (table if columns is None else table[columns]).to_numpy()

    for kind in (pd.DataFrame, pd.Series):
        kind.append, kind.as_matrix, kind.iteritems = append, as_matrix, kind.items
        kind.fillna = _taking_method(kind.fillna)


def _taking_method(fillna: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(fillna)
    def old_fillna(table: Any, *args: Any, method: str | None = None, **kwargs: Any) -> Any:
        if method is None:
            return fillna(table, *args, **kwargs)
        return getattr(table, {"pad": "ffill", "backfill": "bfill"}.get(method, method))(**kwargs)

    return old_fillna


def _styles(style: Any) -> None:
    style.library.update({name.replace("-v0_8", ""): own for name, own in style.library.items()})  # Seaborn's.


def _pytest(pytest: Any) -> None:
    """`pytest.warns(None)` recorded whatever warnings there were, and asked for none."""
    warns = pytest.warns

    @functools.wraps(warns)
    def old_warns(expected_warning: Any = Warning, *args: Any, **kwargs: Any) -> Any:
        if expected_warning is None and not (args or kwargs):
            return pytest.WarningsRecorder(_ispytest=True)
        return warns(expected_warning, *args, **kwargs)

    pytest.warns = old_warns


def _pkg_resources(resources: Any) -> None:
    """The zoo asks it which release is installed."""
    version = importlib.import_module("stable_baselines").__version__
    resources.working_set.add(resources.Distribution(__file__, project_name="stable_baselines", version=version))


PATCHES: dict[str, Callable[[Any], None]] = {
    "collections": lambda module: _supply(module, **{name: getattr(module.abc, name) for name in module.abc.__all__}),
    "fractions": lambda module: _supply(module, gcd=math.gcd),
    "inspect": _inspect,
    "matplotlib.style": _styles,
    "numpy": _numpy,
    "pandas": _pandas,
    "pkg_resources": _pkg_resources,
    "pytest": _pytest,
    "random": _random,
    "time": lambda module: _supply(module, clock=module.process_time),
    "yaml": _yaml,
}

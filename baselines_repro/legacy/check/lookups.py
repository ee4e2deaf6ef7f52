"""For `--check`: what the launcher would say of a library's name or a task's id. It imports libraries to find out."""

import contextlib
import functools
import importlib
import importlib.util
import io
import sys
from types import ModuleType
from typing import Any

from baselines_repro.core.errors import UsageError, suggestion
from baselines_repro.legacy import advice, finder
from baselines_repro.legacy.tensorflow1 import views


@functools.cache
def problem_with_name(path: str) -> str | None:
    top = path.partition(".")[0]
    if top in ("__main__", "antigravity"):  # The first is the program, and importing the second opens a browser.
        return None
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            return _follow(path)
    except ModuleNotFoundError as error:
        if isinstance(error, UsageError) or not error.name or importlib.util.find_spec(error.name.partition(".")[0]):
            return f"{top} cannot be imported. {error}"
        needs = f"There is no module {top}." if error.name == top else f"{top} needs the module {error.name}."
        return f"{needs} {advice.for_module(error.name)}"
    except (Exception, SystemExit) as error:  # A library can fail in any way on import, and would in the program too.
        return f"{top} cannot be imported. {type(error).__name__}: {error}"


def _follow(path: str) -> str | None:
    top, *names = path.split(".")
    found = views.imported(top, ["*"]) if top in views.PACKAGES else importlib.import_module(top)
    for depth, name in enumerate(names):
        if not isinstance(found, ModuleType):
            break
        parent = ".".join([top, *names[:depth]])
        try:
            found = _member(found, name)
        except AttributeError:
            if top in finder.TABLES:
                return finder.not_offered(found, name, parent)
            nearest = suggestion(name, [known for known in dir(found) if known[0] != "_"])
            way_out = advice.for_name(f"{parent}.{name}") or (nearest if len(nearest) < 100 else "")
            return f"Today's {parent} has no {name}. {way_out or 'An older release may have it.'}"
    return None


def _member(module: ModuleType, name: str) -> Any:
    """An installed library's submodule may need importing first. An old package's could be the user's own code."""
    path = f"{module.__name__}.{name}"
    if not hasattr(module, name) and module.__name__ in sys.modules and not finder.serves(module.__name__):
        importlib.__import__(module.__name__, fromlist=[name])
    return sys.modules[path] if path in sys.modules and not hasattr(module, name) else getattr(module, name)


@functools.cache
def problem_with_id(env_id: str) -> str | None:
    """Ask after the libraries that the program imports have registered their ids."""
    registration = importlib.import_module("baselines_repro.legacy.gym.registration")
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            registration.catalogue.prepare_family(spec := registration.spec(env_id))
    except (UsageError, registration.error.Error) as error:
        if package := advice.package_for_id(env_id):
            way_out = f"Import {package} first." if importlib.util.find_spec(package) else advice.for_module(package)
            return f"The task {env_id} is registered by {package}. {way_out}"
        return str(error)
    return problem_with_name(spec.entry_point.replace(":", ".")) if isinstance(spec.entry_point, str) else None

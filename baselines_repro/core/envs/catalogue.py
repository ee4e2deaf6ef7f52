"""From an id to an environment: today's ids, retired ones, and users' own as `module:Id`."""

import dataclasses
import importlib
import importlib.util
import inspect
import re
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

import gymnasium
from gymnasium import Env
from gymnasium.envs.registration import EnvSpec, load_env_creator

from baselines_repro.core import registry
from baselines_repro.core import settings as check
from baselines_repro.core.envs.adapter import Adapter, import_shimmy
from baselines_repro.core.envs.robotics import import_robotics
from baselines_repro.core.errors import UsageError, import_extra, suggestion

_VERSIONED = re.compile(r"(?P<name>.+)-v(?P<version>\d+)")
_ATARI = re.compile(r"ALE/.+|.+(NoFrameskip|Deterministic)-v\d")
_ROBOTS = re.compile(r"(Fetch(Reach|Push|Slide|PickAndPlace)|Hand(Reach|Manipulate))\w*-v\d")
_FAMILIES = {"ale_py": "atari", "shimmy": "dm_control", "gymnasium_robotics": "robotics"}
_FAMILIES |= {name: kind for name, (_, kind) in registry.TASKS.items()}
_NEEDS_MUJOCO_PY = re.compile(
    r"gymnasium_robotics\.envs\.(mujoco\.|.*:MujocoPy)|gymnasium\.envs\.mujoco\.[a-z_]+(_v3)?:"
)
_NEVER_LOADS = {"Pusher-v4"}  # Its model needs MuJoCo 2.


def import_named(reference: str) -> Any:
    """The object that the user names as `module:Name`. Never call this on text read from a file."""
    module_name, _, name = reference.partition(":")
    if not name:
        raise UsageError(f"Write {reference!r} as module:Name.")
    module = import_module(module_name)
    if not hasattr(module, name):
        public = [known for known in dir(module) if not known.startswith("_")]
        raise UsageError(f"The module {module_name} has nothing called {name!r}. {suggestion(name, public)}")
    return getattr(module, name)


def import_module(name: str) -> ModuleType:
    """A module that the user names."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name == "gym":
            import_extra("gym", "gym", f"The module {name}")
        is_itself = f"{name}.".startswith(f"{error.name}.")
        way_out = "Run from its folder, or add that to PYTHONPATH." if is_itself else "It needs that, so install it."
        raise UsageError(f"Cannot import {name}: {error}. {way_out}") from error
    except (ValueError, TypeError) as error:
        if name and not name.startswith("."):
            raise
        raise UsageError(f"{name!r} is not a module's name. Write module:Name, as for an import.") from error


def current_id(env_id: str, announce: Callable[[str], object] | None = None) -> str:
    """The id itself if it can be made today, else its nearest successor, which is announced."""
    if ":" in env_id or _gym_only_spec(env_id):
        return env_id
    _register_family(env_id)
    if _loads(env_id):
        return env_id
    successor = _successor(env_id)
    if successor is None:
        known = [known for known in gymnasium.registry if _loads(known)]
        hint = suggestion(env_id, known)
        raise UsageError(
            f"There is no task called {env_id!r}. {hint if len(hint) < 100 else 'Gymnasium lists the stock ones.'} "
            "A task of your own is named as module:Id."
        )
    if announce:
        announce(f"{env_id} is retired, so this is its nearest successor, {successor}.")
    return successor


def _loads(env_id: str) -> bool:
    spec = gymnasium.registry.get(env_id)
    # Gymnasium keeps retired MuJoCo ids registered, with a function of its own that only raises.
    is_tombstone = getattr(getattr(spec, "entry_point", None), "__module__", None) == "gymnasium.envs"
    if spec is None or is_tombstone or env_id in _NEVER_LOADS:
        return False
    return not _NEEDS_MUJOCO_PY.match(str(spec.entry_point))


def _successor(env_id: str) -> str | None:
    match = _VERSIONED.fullmatch(env_id)
    if match is None:
        return None
    versions = range(int(match["version"]), int(match["version"]) + 6)
    return next((found for version in versions if _loads(found := f"{match['name']}-v{version}")), None)


def _register_family(env_id: str) -> None:
    """Import the package that registers this id, which only happens when that package is imported."""
    if env_id in gymnasium.registry:
        return
    if own := next((package for package, (ids, _) in registry.TASKS.items() if re.fullmatch(ids, env_id)), None):
        importlib.import_module(own)
    elif _ROBOTS.fullmatch(env_id):
        import_robotics()
    elif env_id.startswith("dm_control/"):
        import_shimmy(env_id)
    elif _ATARI.fullmatch(env_id) or (_successor(env_id) is None and importlib.util.find_spec("ale_py")):
        ale = import_extra("ale_py", "atari", env_id)
        ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)
        _register_deterministic_games()


def _register_deterministic_games() -> None:
    """ale-py has dropped these ids. They skip four frames, or three in Space Invaders, whose lasers would not show."""
    for spec in [spec for spec in gymnasium.registry.values() if spec.name.endswith("NoFrameskip")]:
        if (env_id := spec.id.replace("NoFrameskip", "Deterministic")) not in gymnasium.registry:
            skip = 3 if spec.kwargs.get("game") == "space_invaders" else 4
            gymnasium.register(env_id, spec.entry_point, kwargs=spec.kwargs | {"frameskip": skip})


def _gym_only_spec(env_id: str) -> Any:
    """The entry of a task that a user registered with gym. Under the launcher, that of any task the old gym has."""
    if old_gym := registry.old_gym():
        return old_gym.registry.get(env_id)
    gym = sys.modules.get("gym")
    spec = gym.envs.registry.get(env_id) if gym and env_id not in gymnasium.registry else None
    return None if spec is None or _module_of(spec).startswith("gym.") else spec


def _module_of(spec: object) -> str:
    entry = getattr(spec, "entry_point", None) or ""
    entry = getattr(entry, "func", entry)
    return entry.partition(":")[0] if isinstance(entry, str) else entry.__module__


def find_spec(env_id: str) -> EnvSpec:
    """How to make a task. For `module:Id` the module is imported, and `Id` is an id it registers or a class of its."""
    module_name, _, name = env_id.rpartition(":")
    if module_name:
        module = import_module(module_name)
        if not (name in gymnasium.registry or _gym_only_spec(name)) and callable(getattr(module, name, None)):
            return EnvSpec(name, getattr(module, name))
    name = current_id(name)
    if old := _gym_only_spec(name):
        return EnvSpec(old.id, old.entry_point, max_episode_steps=old.max_episode_steps, kwargs=old.kwargs)
    return gymnasium.registry[name]


def family_of(spec: object) -> str | None:
    """The kind of a stock task (mujoco, classic_control, atari, ...), or None for a user's own."""
    package, *rest = (module := _module_of(spec)).split(".")
    if package in ("gymnasium", "gym") and len(rest) > 1:
        return rest[1]
    return next((kind for own, kind in _FAMILIES.items() if f"{module}.".startswith(f"{own}.")), None)


def full_id(spec: EnvSpec) -> str:
    """The id by which another process can find the task."""
    return spec.id if family_of(spec) else f"{_module_of(spec)}:{spec.id}"


def make(env_id: str, env_kwargs: Mapping[str, Any] | None = None, wrappers: Sequence[str] = ()) -> Env:
    """Make a task inside the user's `module:Class` wrappers. It remembers these arguments, for saved policies."""
    spec = find_spec(env_id)
    if (limit := (env_kwargs or {}).get("max_episode_steps")) not in (None, -1):
        env_kwargs = {**(env_kwargs or {}), "max_episode_steps": check.count("max_episode_steps", limit)}
    _refuse_text_for_numbers(spec, env_kwargs or {})
    try:
        env = _make(spec, dict(env_kwargs or {}))
    except UsageError:
        raise
    except (TypeError, ValueError, LookupError, AssertionError, AttributeError, gymnasium.error.Error) as error:
        is_about_arguments = isinstance(error, TypeError) and re.search("keyword argument|required", str(error))
        if not (is_about_arguments or env_kwargs):
            raise
        cause = f"{type(error).__name__}: {str(error).partition(' was raised from')[0]}"
        raise UsageError(f"{env_id} cannot be made with the env_kwargs {dict(env_kwargs or {})}: {cause}") from error
    asked_for = {"env": env_id if ":" in env_id else full_id(spec), "env_kwargs": dict(env_kwargs or {})}
    made_from = vars(env).get("_made_from", asked_for)  # The old gym knows which of today's tasks it has made.
    for reference in wrappers:
        env = wrap(env, reference)
    env._made_from = made_from | {"wrappers": list(wrappers)}
    return env


def _refuse_text_for_numbers(spec: EnvSpec, env_kwargs: Mapping[str, Any]) -> None:
    """Gymnasium's own tasks would take it, and fail at their first step."""
    if env_kwargs and isinstance(spec.entry_point, str) and family_of(spec) in ("classic_control", "mujoco"):
        for name, parameter in inspect.signature(load_env_creator(spec.entry_point)).parameters.items():
            is_number = type(parameter.default) in (int, float) and "str" not in str(parameter.annotation)
            if is_number and isinstance(env_kwargs.get(name), str):
                check.number(f"{name} in env_kwargs", env_kwargs[name])


def _make(spec: EnvSpec, kwargs: dict[str, Any]) -> Any:
    old_gym = registry.old_gym()
    if old_gym and (old_spec := old_gym.registry.get(spec.id)):
        return old_spec._make_limited(kwargs, kwargs.pop("max_episode_steps", None))
    prepare_family(spec)
    if family_of(spec) is None:
        create: Any = load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
        spec = dataclasses.replace(spec, entry_point=lambda **kwargs: Adapter(create(**kwargs)))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*is out of date")  # The old versions are the point.
        env = gymnasium.make(spec, **{"disable_env_checker": True, **kwargs})
    return old_gym.FromGymnasium(env) if old_gym else env


def prepare_family(spec: Any) -> None:
    """Do what must come before a task of this kind is made."""
    family = family_of(spec)
    if family == "box2d":
        import_extra("Box2D", "box2d", spec.id)
    elif family == "robotics":
        import_robotics()
    if family in ("mujoco", "robotics"):
        quieten_mujoco()


def wrap(env: Env, reference: str, settings: Mapping[str, Any] | None = None) -> Env:
    """Put an environment in the wrapper that the user names as `module:Class`."""
    wrapper = import_named(reference)
    try:
        inspect.signature(wrapper).bind(env, **(settings or {}))
    except TypeError as error:
        raise UsageError(
            f"The wrapper {reference} cannot be made from an environment alone ({error}). "
            "Write a function that takes one and returns it wrapped, and name that instead."
        ) from error
    return wrapper(env, **(settings or {}))


def quieten_mujoco() -> None:
    """Turn MuJoCo's warnings into Python's: by itself it prints them and leaves MUJOCO_LOG.TXT in the folder."""
    import mujoco

    if mujoco.get_mju_user_warning() is None:
        mujoco.set_mju_user_warning(_report_mujoco_warning)


def _report_mujoco_warning(message: str) -> None:
    if "deprecated" in message.lower():  # Those are about Gymnasium's model files, which users cannot mend.
        return
    try:
        warnings.warn(f"MuJoCo: {message}", RuntimeWarning, stacklevel=2)
    except RuntimeWarning as warning:  # Warnings are errors. One that was raised into C would abort the process.
        print(warning, file=sys.stderr)

"""Describes each of Gymnasium's MuJoCo tasks to its kernel, from the task's own attributes and model."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from baselines_repro.core.envs.mujoco import outcomes

_Range = Sequence[float]
_ANY: _Range = (-math.inf, math.inf)
_NOTHING = np.empty(0)
# Every task gives `locomotion` as many parts, so that one compiled kernel serves them all.
_OBSERVED_PARTS, _WATCHED_PARTS = 6, 4


class Description(NamedTuple):
    kernel: Callable[..., outcomes.Outcome]
    places: np.ndarray  # A row for each point whose movement counts.
    arguments: tuple  # The kernel's, from its settings on.
    reads_contacts: bool = False


def _settings(*values: object) -> np.ndarray:
    """A NumPy number would change the precision of Gymnasium's arithmetic, so such a task is not described."""
    if not all(type(value) in (bool, int, float) for value in values):
        raise TypeError
    return np.array(values, np.float64)


def _parts(given: Sequence[tuple[np.ndarray, _Range]], count: int) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    padded = [*given, *[(_NOTHING, _ANY)] * (count - len(given))]
    return tuple(part.reshape(-1) for part, _ in padded), np.array([(low, high) for _, (low, high) in padded], float)


def _inclusive(bounds: _Range) -> _Range:
    low, high = bounds
    return math.nextafter(low, -math.inf), math.nextafter(high, math.inf)


def _locomotion(
    task: Any,
    version: int,
    observed: Sequence[tuple[np.ndarray, _Range]],
    watched: Sequence[tuple[np.ndarray, _Range]] = (),
    *,
    places: np.ndarray | None = None,
    masses: np.ndarray | None = None,
    contacts: np.ndarray = _NOTHING,
    **fixed: Any,
) -> Description:
    """`fixed` holds the settings that this task does not have as attributes."""

    def read(name: str, default: Any) -> Any:
        return fixed[name] if name in fixed else getattr(task, f"_{name}") if hasattr(task, f"_{name}") else default

    healthy_reward, ends = read("healthy_reward", 0), read("terminate_when_unhealthy", True)
    rewards = (read("forward_reward_weight", 1), healthy_reward, healthy_reward if version == 4 and ends else 0, ends)
    control = (read("ctrl_cost_weight", 0), fixed.get("controls_are_double", False))
    contact = (read("contact_cost_weight", 0), *read("contact_force_range", _ANY), *read("contact_cost_range", _ANY))
    settings = _settings(
        float(fixed.get("seconds", task.dt)), fixed.get("start_weight", 1), *rewards, *control, *contact
    )
    return Description(
        outcomes.locomotion,
        task.data.qpos[:1, None] if places is None else places,
        (
            *(settings, np.ones(1) if masses is None else masses, contacts.reshape(-1)),
            *(*_parts(observed, _OBSERVED_PARTS), *_parts(watched, _WATCHED_PARTS)),
        ),
        reads_contacts=any(np.may_share_memory(part, task.data.cfrc_ext) for part in (contacts, observed[-1][0])),
    )


def _positions(task: Any, hidden: int) -> tuple[np.ndarray, _Range]:
    return task.data.qpos[hidden if getattr(task, "_exclude_current_positions_from_observation", True) else 0 :], _ANY


def _runner(task: Any, version: int, hidden: int) -> Description:
    return _locomotion(task, version, [_positions(task, hidden), (task.data.qvel, _ANY)])


def _walker(task: Any, version: int, is_hopper: bool) -> Description:
    qpos, qvel = task.data.qpos, task.data.qvel
    watched = [(qpos[1:2], task._healthy_z_range), (qpos[2:3], task._healthy_angle_range)]
    if is_hopper:
        watched += [(qpos[2:], task._healthy_state_range), (qvel, task._healthy_state_range)]
    return _locomotion(task, version, [_positions(task, 1), (qvel, (-10, 10))], watched)


def _ant(task: Any, version: int) -> Description:
    data, forces = task.data, task.data.cfrc_ext
    fixed: dict[str, Any]
    if version == 4:
        body, felt = "torso", forces if task._use_contact_forces else _NOTHING
        contacts, fixed = felt, {"forward_reward_weight": 1}
    else:
        body, felt = task._main_body, forces[1:] if task._include_cfrc_ext_in_observation else _NOTHING
        contacts, fixed = forces, {}
    observed = [_positions(task, 2), (data.qvel, _ANY), (felt, task._contact_force_range)]
    watched = [(data.qpos[2:3], _inclusive(task._healthy_z_range)), (data.qpos, _ANY), (data.qvel, _ANY)]
    return _locomotion(task, version, observed, watched, places=data.body(body).xpos[None], contacts=contacts, **fixed)


def _humanoids_observation(task: Any, version: int) -> list[tuple[np.ndarray, _Range]]:
    """v5 leaves out the world's rows and the root's forces, which are zero."""
    observed = [_positions(task, 2), (task.data.qvel, _ANY)]
    for name, first in (("cinert", 1), ("cvel", 1), ("qfrc_actuator", 6), ("cfrc_ext", 1)):
        if version == 4 or getattr(task, f"_include_{name}_in_observation") is True:
            observed.append((getattr(task.data, name)[0 if version == 4 else first :], _ANY))
    return observed


def _humanoid(task: Any, version: int) -> Description:
    return _locomotion(
        task,
        version,
        _humanoids_observation(task, version),
        [(task.data.qpos[2:3], task._healthy_z_range)],
        places=task.data.xipos,
        masses=task.model.body_mass,
        contacts=_NOTHING if version == 4 else task.data.cfrc_ext,
        controls_are_double=True,
    )


def _standing_up(task: Any, version: int) -> Description:
    """Its reward is its height for each of the model's own time steps, as if it had risen from the ground in one."""
    is_v4 = version == 4
    return _locomotion(
        task,
        version,
        _humanoids_observation(task, version),
        places=task.data.qpos[2:3, None],
        contacts=task.data.cfrc_ext,
        seconds=task.model.opt.timestep,
        start_weight=0,
        healthy_reward=1,
        ctrl_cost_weight=0.1 if is_v4 else task._ctrl_cost_weight,
        controls_are_double=True,
        contact_cost_weight=5e-7 if is_v4 else task._impact_cost_weight,
        contact_cost_range=(-math.inf, 10) if is_v4 else task._impact_cost_range,
    )


def _pendulum(task: Any, version: int) -> Description:
    state = [(task.data.qpos, _ANY), (task.data.qvel, _ANY)]
    watched = [*state, (task.data.qpos[1:2], _inclusive((-0.2, 0.2)))]
    return _locomotion(task, version, state, watched, forward_reward_weight=0, healthy_reward=1)


def _double_pendulum(task: Any, version: int) -> Description:
    data = task.data
    if task.model.nv < 3:
        raise IndexError
    settings = _settings(10, 10) if version == 4 else _settings(task._healthy_reward, 0)
    forces = data.qfrc_constraint if version == 4 else data.qfrc_constraint[:1]
    return Description(outcomes.double_pendulum, data.site_xpos[0][None], (settings, data.qpos, data.qvel, forces))


def _reacher(task: Any, version: int) -> Description:
    weights = (1, 1) if version == 4 else (task._reward_dist_weight, task._reward_control_weight)
    bodies = (task.model.body(name).id for name in ("fingertip", "target"))
    settings = _settings(*weights, version == 4, *bodies, 3 if version == 4 else 2)
    return Description(outcomes.reacher, task.data.xpos, (settings, task.data.qpos, task.data.qvel))


def _pusher(task: Any, version: int) -> Description:
    bodies = (task.model.body(name).id for name in ("tips_arm", "object", "goal"))
    settings = _settings(task._reward_near_weight, task._reward_dist_weight, task._reward_control_weight, *bodies)
    return Description(outcomes.pusher, task.data.xpos, (settings, task.data.qpos, task.data.qvel))


_FAMILIES: dict[str, Callable[..., Description]] = {
    "half_cheetah": functools.partial(_runner, hidden=1),
    "swimmer": functools.partial(_runner, hidden=2),
    "hopper": functools.partial(_walker, is_hopper=True),
    "walker2d": functools.partial(_walker, is_hopper=False),
    "ant": _ant,
    "humanoid": _humanoid,
    "humanoidstandup": _standing_up,
    "inverted_pendulum": _pendulum,
    "inverted_double_pendulum": _double_pendulum,
    "reacher": _reacher,
    "pusher": _pusher,
}
# By their modules in gymnasium.envs.mujoco. Pusher-v4 does not load on today's MuJoCo.
TASKS: dict[str, Callable[[Any], Description]] = {
    f"{name}_v{version}": functools.partial(describe, version=version)
    for name, describe in _FAMILIES.items()
    for version in (4, 5)
    if (name, version) != ("pusher", 4)
}

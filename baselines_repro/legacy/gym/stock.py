"""The stock ids of the old gym, and which of today's tasks each is."""

import importlib.util
from collections.abc import Iterator
from typing import Any, NamedTuple

import gymnasium

from baselines_repro.core.errors import import_extra
from baselines_repro.legacy.gym.paths import MUJOCO_TASKS


class Stock(NamedTuple):
    id: str
    entry_point: str
    todays_id: str
    changes: dict[str, Any]  # The arguments that make today's task more like the old one.
    max_episode_steps: int | None
    is_retired: bool
    settings: dict[str, Any] | None = None  # Its arguments, if Gymnasium does not list today's task by itself.


# family:Class -> the names of its ids.
_NAMES = {
    "classic_control:CartPoleEnv": ["CartPole"],
    "classic_control:MountainCarEnv": ["MountainCar"],
    "classic_control:Continuous_MountainCarEnv": ["MountainCarContinuous"],
    "classic_control:PendulumEnv": ["Pendulum"],
    "classic_control:AcrobotEnv": ["Acrobot"],
    "box2d:LunarLander": ["LunarLander", "LunarLanderContinuous"],
    "box2d:BipedalWalker": ["BipedalWalker", "BipedalWalkerHardcore"],
    "box2d:CarRacing": ["CarRacing"],
    "toy_text:FrozenLakeEnv": ["FrozenLake", "FrozenLake8x8"],
    "toy_text:TaxiEnv": ["Taxi"],
    "toy_text:CliffWalkingEnv": ["CliffWalking"],
    "toy_text:BlackjackEnv": ["Blackjack"],
    **{f"mujoco:{name}Env": [name] for name in MUJOCO_TASKS.values()},
}
_CHANGES: dict[str, dict[str, Any]] = {
    **{f"Ant-v{version}": {"use_contact_forces": True} for version in range(4)},  # It observed 111 numbers.
    "Blackjack-v0": {"sab": False},
}
# What the hand holds -> how each task's name ends, with the rotations that its goals have.
_HAND_TASKS = {
    "Block": {"RotateZ": "z", "RotateParallel": "parallel", "RotateXYZ": "xyz", "Full": "xyz", "": "xyz"},
    **{held: {"Rotate": "xyz", "Full": "xyz", "": "xyz"} for held in ("Egg", "Pen")},
}
# The scores that counted as solving a task, where Gymnasium has lowered them.
THRESHOLDS = {"FrozenLake-v0": 0.78, "FrozenLake8x8-v0": 0.99}


def stock_tasks() -> Iterator[Stock]:
    for entry_point, names in _NAMES.items():
        for name in names:
            yield from _versions(name, f"gym.envs.{entry_point}")
    for reward_type, suffix in (("sparse", ""), ("dense", "Dense")):
        for env_id, name, todays_id, settings, limit in _robots(suffix):
            entry_point = f"gym.envs.robotics:{name}Env"
            yield Stock(env_id, entry_point, todays_id, {}, limit, False, settings | {"reward_type": reward_type})
    if importlib.util.find_spec("ale_py"):
        import_extra("ale_py", "atari", "An Atari game")
        for todays_id in [known for known in gymnasium.registry if known.endswith("NoFrameskip-v4")]:
            if "-ram" not in todays_id:  # An earlier ale-py has those too.
                yield from _game_variants(todays_id.removesuffix("NoFrameskip-v4"))


def _versions(name: str, entry_point: str) -> Iterator[Stock]:
    """Every version up to the latest that the class is."""
    if "mujoco" in entry_point:
        current = [5 if name == "Pusher" else 4]
    else:
        current = [version for version in range(6) if f"{name}-v{version}" in gymnasium.registry]
    for version in range(current[-1] + 1):
        env_id, todays_id = f"{name}-v{version}", f"{name}-v{version if version in current else current[0]}"
        limit = gymnasium.registry[todays_id].max_episode_steps
        yield Stock(env_id, entry_point, todays_id, _CHANGES.get(env_id, {}), limit, env_id != todays_id)


def _robots(suffix: str) -> Iterator[tuple[str, str, str, dict[str, Any], int]]:
    """Each old id, with its class, today's id, its arguments and its time limit."""
    for name in ("FetchReach", "FetchPush", "FetchSlide", "FetchPickAndPlace"):
        for version in (0, 1):
            yield f"{name}{suffix}-v{version}", name, f"{name}{suffix}-v4", {}, 50
    yield f"HandReach{suffix}-v0", "HandReach", f"HandReach{suffix}-v3", {}, 50
    for held, tasks in _HAND_TASKS.items():
        for ending, rotation in tasks.items():
            name = f"HandManipulate{held}{ending}"
            goals = {"target_position": "ignore" if "Rotate" in ending else "random", "target_rotation": rotation}
            yield f"{name}{suffix}-v0", f"Hand{held}", f"{name}{suffix}-v1", goals, 100
            for version, (touch, kind) in enumerate([("boolean", "Boolean"), ("sensordata", "Continuous")]):
                ids = f"{name}TouchSensors{suffix}-v{version}", f"{name}_{kind}TouchSensors{suffix}-v1"
                if ending != "Full":
                    yield ids[0], f"Hand{held}TouchSensors", ids[1], goals | {"touch_get_obs": touch}, 100


def _game_variants(name: str) -> Iterator[Stock]:
    """Pong-v0, Pong-ramDeterministic-v4 and so on. Version 0 has sticky actions."""
    skip = 3 if name == "SpaceInvaders" else 4  # Its lasers blink every fourth frame.
    for version in ("v0", "v4"):
        variants: list[tuple[str, str, dict[str, Any], int]] = [
            ("", "", {}, 10_000 if version == "v0" else 100_000),
            ("Deterministic", "NoFrameskip", {"frameskip": skip}, 100_000),
            ("NoFrameskip", "NoFrameskip", {}, skip * 100_000),
        ]
        for suffix, todays_suffix, skipping, limit in variants:
            for infix, seeing in (("", {}), ("-ram", {"obs_type": "ram"})):
                env_id, todays_id = f"{name}{infix}{suffix}-{version}", f"{name}{todays_suffix}-{version}"
                yield Stock(env_id, "gym.envs.atari:AtariEnv", todays_id, skipping | seeing, limit, False)

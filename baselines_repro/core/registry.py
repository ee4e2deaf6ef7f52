"""Where to find things by name. It holds module paths, so that nothing is imported until it is asked for."""

import importlib.util
import sys
from types import ModuleType
from typing import Any, NamedTuple

from baselines_repro.core.errors import UsageError, suggestion


class Algorithm(NamedTuple):
    module: str  # It has `learn`. A `defaults` module beside it may change the settings by type of task.
    actions: tuple[str, ...]  # the kinds of action space that it takes
    off_policy: bool = False  # whether it learns from replay, and so needs finite bounds on a Box of actions
    recurrent: bool = False  # whether it trains recurrent networks
    shares: bool = False  # whether its ranks train one model together, rather than one each
    goals: bool = False  # whether it takes only tasks with goals, whose observations `run` then leaves as dictionaries
    contacts: bool = False  # whether it needs the task's contact forces, or a function that gives its modes
    masks: bool = False  # whether it honours action masks
    one_env: bool = True  # whether each rank steps only one
    normalizes: bool = False  # whether `run` puts MuJoCo and dm_control behind VecNormalize
    # How `run` stacks Atari's frames: an episode begins with "blanks" or with "copies" of the first. None for no stack.
    frame_stack: str | None = None
    code_settings: tuple[str, ...] = ()  # its settings that may name a user's function, as module:name


_ANY = ("Box", "Discrete", "MultiDiscrete", "MultiBinary")
_BATCHED: dict[str, Any] = {
    "recurrent": True,
    "masks": True,
    "one_env": False,
    "normalizes": True,
    "frame_stack": "blanks",
}
_FROM_REPLAY: dict[str, Any] = {"off_policy": True, "frame_stack": "copies"}
ALGORITHMS = {
    "ppo2": Algorithm("baselines_repro.ppo2.ppo2", _ANY, shares=True, **_BATCHED),
    "a2c": Algorithm("baselines_repro.a2c.a2c", _ANY, **_BATCHED),
    "acktr": Algorithm("baselines_repro.acktr.acktr", _ANY, **_BATCHED),
    "acer": Algorithm("baselines_repro.acer.acer", ("Discrete",), **_BATCHED),
    "reinforce": Algorithm(
        "baselines_repro.reinforce.reinforce", _ANY, masks=True, normalizes=True, frame_stack="blanks"
    ),
    "trpo_mpi": Algorithm("baselines_repro.trpo_mpi.trpo_mpi", _ANY, masks=True, shares=True, normalizes=True),
    "ppo1": Algorithm("baselines_repro.ppo1.ppo1", _ANY, masks=True, shares=True),
    "gail": Algorithm("gail.gail", _ANY, shares=True),
    "deepq": Algorithm("baselines_repro.deepq.deepq", ("Discrete",), masks=True, **_FROM_REPLAY),
    "sac": Algorithm("baselines_repro.sac.sac", ("Box",), **_FROM_REPLAY),
    "td3": Algorithm("baselines_repro.td3.td3", ("Box",), **_FROM_REPLAY),
    "ddpg": Algorithm(
        "baselines_repro.ddpg.ddpg", ("Box",), shares=True, one_env=False, normalizes=True, **_FROM_REPLAY
    ),
    "her": Algorithm("baselines_repro.her.her", ("Box",), off_policy=True, shares=True, goals=True, one_env=False),
    "bdq": Algorithm("deepq_branching.bdq", ("Box", "MultiDiscrete"), **_FROM_REPLAY),
    "moac": Algorithm("baselines_repro.moac.moac", ("Box",), contacts=True, code_settings=("modes",)),
}
_OTHER_NAMES = {"dqn": "deepq", "ppo": "ppo2", "trpo": "trpo_mpi"}

# Stable Baselines' names for imitation -> the modules that define them.
IMITATION = {"GAIL": "gail.model", "ExpertDataset": "gail.expert", "generate_expert_traj": "gail.expert"}
# Top-level export -> the module that defines it.
EXPORTS = {
    "A2C": "baselines_repro.stable_api.a2c",
    "ACER": "baselines_repro.stable_api.acer",
    "ACKTR": "baselines_repro.stable_api.acktr",
    "DDPG": "baselines_repro.stable_api.ddpg.ddpg",
    "HER": "baselines_repro.stable_api.her.her",
    "TD3": "baselines_repro.stable_api.td3.td3",
    "DQN": "baselines_repro.stable_api.deepq.dqn",
    "GAIL": IMITATION["GAIL"],
    "PPO1": "baselines_repro.stable_api.ppo1",
    "TRPO": "baselines_repro.stable_api.trpo_mpi",
    "PPO2": "baselines_repro.stable_api.ppo2",
    "SAC": "baselines_repro.stable_api.sac.sac",
    "Agent": "baselines_repro.user_loop.agent",
    "Evaluation": "baselines_repro.core.saved.evaluation",
    "replay_actions": "baselines_repro.core.envs.open_loop",
    "Score": "baselines_repro.core.training.scores",
    "SavedPolicy": "baselines_repro.core.saved.policy",
    "UsageError": "baselines_repro.core.errors",
    "load": "baselines_repro.core.saved.policy",
}

# An algorithm -> Stable Baselines' class for it.
CLASSES = {name: name.upper() for name in ALGORITHMS if name.upper() in EXPORTS} | {"deepq": "DQN", "trpo_mpi": "TRPO"}
CONVERSION = "baselines_repro.conversion"  # It turns the originals' files into ours.
# The commands of our other packages -> what each does.
OTHER_COMMANDS = {
    "gail": "Record demonstrations, or imitate them, with gail-tf's flags.",
    "gail.vae": "Train a trajectory VAE, and imitate motion capture.",
}

# A package of ours -> a pattern of the ids that it registers when imported, and their type of task.
TASKS = {
    "deepq_branching": (r"Reacher\dDOF-v\d", "mujoco"),
    "gail.vae.servo_humanoid": (r"HumanoidCMU-v1", "mujoco"),
    "gail.vae.humanoid": (r"HumanoidCMU-v\d", "mujoco"),
    "baselines_repro.core.envs.tasks.block_slide": (r"BlockSlide2D-v\d", "mujoco"),
    "baselines_repro.core.envs.tasks": (r"Beacon\w*-v\d|CardGame-v\d|GoalDriving-v\d|BitFlipping\w*-v\d", "toy_text"),
}

# A vector wrapper of ours that a saved policy's file cannot make again -> what to do instead.
WRAPPER_ADVICE = {
    "VecConditioned": "This policy must be shown a clip to imitate. Evaluate it with python -m gail.vae play."
}
LAUNCHER = "baselines_repro.legacy"  # It is active once it has been imported.


def old_gym() -> ModuleType | None:
    """The launcher's `gym.envs.registration`, if it is active. Scripts then expect the old interface of every task."""
    return importlib.import_module(f"{LAUNCHER}.gym.registration") if LAUNCHER in sys.modules else None


def algorithm_name(name: str) -> str:
    """The name under which an algorithm is listed."""
    own = _OTHER_NAMES.get(name.lower(), name.lower())
    if own not in ALGORITHMS:
        raise UsageError(f"There is no algorithm called {name!r}. {suggestion(name, ALGORITHMS)}")
    return own


def algorithm_module(name: str, submodule: str | None = None) -> ModuleType:
    """Import the module that has an algorithm's `learn`, or another module beside that."""
    module = ALGORITHMS[algorithm_name(name)].module
    return importlib.import_module(f"{module.rpartition('.')[0]}.{submodule}" if submodule else module)


def model_class(algorithm: str) -> Any:
    """Stable Baselines' class for an algorithm."""
    name = CLASSES[algorithm]
    return getattr(importlib.import_module(EXPORTS[name]), name)


def defaults_for(name: str, env_type: str) -> dict[str, Any]:
    """What `run` changes from the defaults of an algorithm's `learn`, on this type of task."""
    package = algorithm_module(name).__package__
    if not package or importlib.util.find_spec(f"{package}.defaults") is None:
        return {}
    return getattr(algorithm_module(name, "defaults"), env_type, dict)()


def no_recurrence(name: str) -> UsageError:
    able = ", ".join(other for other, algorithm in ALGORITHMS.items() if algorithm.recurrent)
    return UsageError(f"{name} has no recurrent form. Use another network, or one of {able}.")


def takes(name: str, action_space: object) -> bool:
    return any(kind.__name__ in ALGORITHMS[name].actions for kind in type(action_space).__mro__)


def algorithms_for(action_space: object) -> list[str]:
    """Those that need nothing else of the task."""
    general = [name for name, algorithm in ALGORITHMS.items() if not (algorithm.goals or algorithm.contacts)]
    return [name for name in general if takes(name, action_space)]

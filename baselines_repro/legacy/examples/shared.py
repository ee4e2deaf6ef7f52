"""The tasks and settings that the examples of Baselines and of Stable Baselines have in common."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from baselines_repro import logger
from baselines_repro.core.envs.wrappers.atari import make_atari, wrap_deepmind
from baselines_repro.core.envs.wrappers.monitor import Monitor
from baselines_repro.core.launch import launched_rank
from baselines_repro.core.seeding import RANK_STRIDE, set_global_seeds
from baselines_repro.legacy.examples import flags
from baselines_repro.legacy.gym import registration

Settings = dict[str, Any]

_PPO1: Settings = {"clip_param": 0.2, "gamma": 0.99, "lam": 0.95, "schedule": "linear", "optim_batchsize": 64}
PPO1_ATARI: Settings = _PPO1 | {
    "timesteps_per_actorbatch": 256,
    "entcoeff": 0.01,
    "optim_epochs": 4,
    "optim_stepsize": 1e-3,
}
PPO1_MUJOCO: Settings = _PPO1 | {
    "timesteps_per_actorbatch": 2048,
    "entcoeff": 0.0,
    "optim_epochs": 10,
    "optim_stepsize": 3e-4,
}
PPO1_ROBOTICS: Settings = PPO1_MUJOCO | {"optim_epochs": 5, "optim_batchsize": 256}
PPO2_ATARI: Settings = {
    "lam": 0.95,
    "gamma": 0.99,
    "noptepochs": 4,
    "ent_coef": 0.01,
    "cliprange": lambda left: 0.1 * left,
}
PPO2_MUJOCO: Settings = PPO2_ATARI | {"nminibatches": 32, "noptepochs": 10, "ent_coef": 0.0, "cliprange": 0.2}
TRPO_ATARI: Settings = {
    **{"timesteps_per_batch": 512, "max_kl": 0.001, "cg_iters": 10, "cg_damping": 1e-3},
    **{"gamma": 0.98, "lam": 1.0, "vf_iters": 3, "vf_stepsize": 1e-4},
}
TRPO_MUJOCO: Settings = {
    **{"timesteps_per_batch": 1024, "max_kl": 0.01, "cg_iters": 10, "cg_damping": 0.1},
    **{"gamma": 0.99, "lam": 0.98, "vf_iters": 5, "vf_stepsize": 1e-3},
}
DQN_ATARI: Settings = {
    **{"buffer_size": 10_000, "exploration_fraction": 0.1, "exploration_final_eps": 0.01, "gamma": 0.99},
    **{"train_freq": 4, "learning_starts": 10_000, "target_network_update_freq": 1000},
}
DQN_CARTPOLE: Settings = {"buffer_size": 50_000, "exploration_fraction": 0.1, "exploration_final_eps": 0.02}
DQN_MOUNTAINCAR: Settings = DQN_CARTPOLE | {"exploration_final_eps": 0.1, "param_noise": True}

DQN_FLAGS = flags.ATARI | {
    "prioritized": (1, "1 for prioritised replay"),
    "prioritized_replay_alpha": (0.6, "how strongly priorities count"),
    "dueling": (1, "1 for a dueling network"),
}
LOGDIR: flags.Flags = {"logdir": (str, "the log's folder")}
SCHEDULE = (("constant", "linear"), "how the learning rate changes")


def policy_flag(*choices: str) -> flags.Flags:
    return {"policy": (choices, "the policy's network")}


def command(train: Callable[..., Any], options: flags.Flags, **fixed: Any) -> Callable[[], None]:
    """A `main` that starts the log and passes the flags to `train`."""

    def main() -> None:
        given = vars(flags.parse(options))
        start_log(given.pop("logdir", None))
        plays = given.pop("play", False)
        trained = train(given.pop("env"), **given, **fixed)
        if plays:
            _show(*trained)

    return main


def _show(model: Any, venv: Any) -> None:
    logger.info("Playing the trained policy.")
    observations = venv.reset()
    while True:
        observations = venv.step(model.step(observations)[0])[0]
        venv.render()


def start_log(folder: str | None = None) -> None:
    """Only rank 0 writes."""
    logger.configure(folder, [] if launched_rank() else None)


def keep_log() -> None:
    """For the `train` functions that started the log themselves."""
    if logger.Logger.CURRENT is None:
        start_log()


def a_tenth_more(steps: float) -> int:
    """Most of the Atari scripts trained for a tenth longer than they were asked to."""
    return int(steps * 1.1)


def own_seed(seed: int | None, stride: int = RANK_STRIDE) -> Any:
    """This rank's, with which the global generators are seeded too."""
    seed = None if seed is None else seed + stride * launched_rank()
    set_global_seeds(seed)
    return seed


def monitored(env: Any, seed: int | None, name: str | None = None) -> Any:
    """A task or its id. The monitor's file is named after the rank, unless it is given a `name`."""
    env = registration.make(env) if isinstance(env, str) else env
    folder, name = logger.get_dir(), str(launched_rank()) if name is None else name
    env = Monitor(env, folder and Path(folder, name), allow_early_resets=True)
    env.seed(seed)
    return env


def one_game(env_id: str, seed: int | None, name: str | None = None, frame_stack: bool = False) -> Any:
    keep_log()
    return wrap_deepmind(monitored(make_atari(env_id), own_seed(seed), name), frame_stack=frame_stack)


def enjoy(env: Any, choose: Callable[[Any], Any], render: bool = True) -> None:
    """For ever, or without rendering for one episode."""
    while True:
        observation, done, score = env.reset(), False, 0.0
        while not done:
            if render:
                env.render()
            observation, reward, done, _ = env.step(choose(observation))
            score += reward
        print("Episode reward", score)
        if not render:
            return

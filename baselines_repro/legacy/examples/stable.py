"""Stable Baselines' `run_atari`, `run_mujoco`, `run_robotics` and `experiments`."""

from argparse import Namespace
from contextlib import closing
from typing import Any

import numpy as np

from baselines_repro.core import settings as check
from baselines_repro.core.launch import launched_rank
from baselines_repro.legacy.examples import flags, shared
from baselines_repro.legacy.gym.registration import make
from baselines_repro.legacy.stable.cmd_util import make_mujoco_env, make_robotics_env
from baselines_repro.legacy.stable.vec_env import DummyVecEnv
from baselines_repro.stable_api import A2C, ACER, ACKTR, DQN, PPO1, PPO2, TRPO
from baselines_repro.stable_api.common.cmd_util import make_atari_env
from baselines_repro.stable_api.common.vec_env import VecFrameStack, VecNormalize

_POLICIES = {"cnn": "CnnPolicy", "lstm": "CnnLstmPolicy", "lnlstm": "CnnLnLstmPolicy", "mlp": "MlpPolicy"}


def _policy(name: str) -> str:
    return _POLICIES[check.one_of("policy", name, _POLICIES)]


def _games(env_id: str, count: int, seed: int) -> closing:
    return closing(VecFrameStack(make_atari_env(env_id, count, seed), 4))


def a2c_atari(env_id: str, num_timesteps: int, seed: int, policy: str, lr_schedule: str, num_env: int) -> None:
    with _games(env_id, num_env, seed) as env:
        A2C(_policy(policy), env, lr_schedule=lr_schedule, seed=seed).learn(shared.a_tenth_more(num_timesteps))


def acer_atari(env_id: str, num_timesteps: int, seed: int, policy: str, lr_schedule: str, num_cpu: int) -> None:
    with _games(env_id, num_cpu, seed) as env:
        ACER(_policy(policy), env, lr_schedule=lr_schedule, buffer_size=5000, seed=seed).learn(
            shared.a_tenth_more(num_timesteps)
        )


def acktr_atari(env_id: str, num_timesteps: int, seed: int, num_cpu: int) -> None:
    with _games(env_id, num_cpu, seed) as env:
        ACKTR("CnnPolicy", env, n_cpu_tf_sess=num_cpu, seed=seed).learn(shared.a_tenth_more(num_timesteps))


def ppo1_atari(env_id: str, num_timesteps: int, seed: int) -> None:
    with closing(shared.one_game(env_id, seed)) as env:
        PPO1("CnnPolicy", env, verbose=2, **shared.PPO1_ATARI).learn(num_timesteps)


def ppo1_mujoco(env_id: str, num_timesteps: int, seed: int) -> None:
    with closing(make_mujoco_env(env_id, seed)) as env:
        PPO1("MlpPolicy", env, **shared.PPO1_MUJOCO).learn(num_timesteps)


def ppo1_robotics(env_id: str, num_timesteps: int, seed: int) -> None:
    with closing(make_robotics_env(env_id, shared.own_seed(seed), launched_rank())) as env:
        PPO1("MlpPolicy", env, **shared.PPO1_ROBOTICS).learn(num_timesteps)


def ppo1_cartpole() -> None:
    flags.parse({})
    PPO1("MlpPolicy", "CartPole-v1", schedule="linear").learn(1000)


def ppo2_atari(
    env_id: str, num_timesteps: int, seed: int, policy: str, n_envs: int = 8, nminibatches: int = 4, n_steps: int = 128
) -> None:
    own: shared.Settings = {
        "n_steps": n_steps,
        "nminibatches": nminibatches,
        "learning_rate": lambda left: 2.5e-4 * left,
        "verbose": 1,
    }
    with _games(env_id, n_envs, seed) as env:
        PPO2(_policy(policy), env, **shared.PPO2_ATARI | own).learn(num_timesteps)


def ppo2_mujoco(env_id: str, num_timesteps: int, seed: int) -> tuple[PPO2, VecNormalize]:
    env = VecNormalize(DummyVecEnv([lambda: shared.monitored(env_id, shared.own_seed(seed), "")]))
    return PPO2("MlpPolicy", env, n_steps=2048, learning_rate=3e-4, **shared.PPO2_MUJOCO).learn(num_timesteps), env


def trpo_mpi_atari(env_id: str, num_timesteps: int, seed: int) -> None:
    with closing(shared.one_game(env_id, seed)) as env:
        TRPO("CnnPolicy", env, **shared.TRPO_ATARI).learn(shared.a_tenth_more(num_timesteps))


def trpo_mpi_mujoco(env_id: str, num_timesteps: int, seed: int) -> None:
    shared.keep_log()
    with closing(make_mujoco_env(env_id, shared.own_seed(seed))) as env:
        TRPO("MlpPolicy", env, **shared.TRPO_MUJOCO).learn(num_timesteps)


def run_atari() -> None:
    args = flags.parse(shared.DQN_FLAGS)
    own: shared.Settings = {
        "prioritized_replay": bool(args.prioritized),
        "prioritized_replay_alpha": args.prioritized_replay_alpha,
    }
    own |= {"policy_kwargs": {"dueling": bool(args.dueling)}, "learning_rate": 1e-4}
    with closing(shared.one_game(args.env, args.seed, "", frame_stack=True)) as env:
        DQN("CnnPolicy", env, **own, **shared.DQN_ATARI).learn(args.num_timesteps)


def is_unsolved(lcl: dict[str, Any], _glb: object) -> bool:
    """CartPole's callback, which lets the training go on."""
    scores = lcl["episode_rewards"][-101:-1]
    return not (lcl["self"].num_timesteps > 100 and scores and round(np.mean(scores), 1) >= 199)


def _train(name: str, model: DQN, args: Namespace | None, callback: Any = None) -> None:
    args = args or flags.parse({"max_timesteps": (100_000, "the most steps to train for")})
    model.learn(args.max_timesteps, callback)
    print(f"Saving model to {name}_model.zip")
    model.save(f"{name}_model.zip")


def train_cartpole(args: Namespace | None = None) -> None:
    _train(
        "cartpole", DQN("MlpPolicy", make("CartPole-v0"), learning_rate=1e-3, **shared.DQN_CARTPOLE), args, is_unsolved
    )


def train_mountaincar(args: Namespace | None = None) -> None:
    own: shared.Settings = shared.DQN_MOUNTAINCAR | {"learning_rate": 1e-3, "policy_kwargs": {"layers": [64]}}
    _train("mountaincar", DQN("LnMlpPolicy", make("MountainCar-v0"), **own), args)


def _enjoy(name: str, env: Any, args: Namespace | None, epsilon: float) -> None:
    render = not args.no_render if args else flags.parse({"render": (True, "show it, for ever")}).render
    model = DQN.load(f"{name}_model.zip", env)
    shared.enjoy(
        env, lambda seen: env.action_space.sample() if np.random.random() < epsilon else model.predict(seen)[0], render
    )


def enjoy_cartpole(args: Namespace | None = None) -> None:
    _enjoy("cartpole", make("CartPole-v0"), args, epsilon=0.0)


def enjoy_mountaincar(args: Namespace | None = None) -> None:
    _enjoy("mountaincar", make("MountainCar-v0"), args, epsilon=0.02)


_SCHEDULED = {**flags.ATARI, **shared.policy_flag("cnn", "lstm", "lnlstm"), "lr_schedule": shared.SCHEDULE}
a2c_atari_main = shared.command(a2c_atari, _SCHEDULED, num_env=16)
acer_atari_main = shared.command(acer_atari, {**_SCHEDULED, **shared.LOGDIR}, num_cpu=16)
acktr_atari_main = shared.command(acktr_atari, flags.ATARI, num_cpu=32)
ppo1_atari_main = shared.command(ppo1_atari, flags.ATARI)
ppo1_mujoco_main = shared.command(ppo1_mujoco, flags.MUJOCO)
ppo1_robotics_main = shared.command(ppo1_robotics, flags.ROBOTICS)
ppo2_atari_main = shared.command(ppo2_atari, {**flags.ATARI, **shared.policy_flag(*_POLICIES)})
ppo2_mujoco_main = shared.command(ppo2_mujoco, {**flags.MUJOCO, **flags.PLAY})
trpo_mpi_atari_main = shared.command(trpo_mpi_atari, flags.ATARI)
trpo_mpi_mujoco_main = shared.command(trpo_mpi_mujoco, flags.MUJOCO)

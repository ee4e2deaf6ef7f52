"""Baselines' `run_atari`, `run_mujoco`, `run_humanoid` and `run_robotics`."""

import functools
from contextlib import closing
from pathlib import Path
from typing import Any

import tensorflow.compat.v1 as tf

from baselines_repro import logger
from baselines_repro.common.cmd_util import make_mujoco_env
from baselines_repro.common.vec_env import VecFrameStack, VecNormalize
from baselines_repro.core import settings as check
from baselines_repro.legacy.examples import flags, shared
from baselines_repro.legacy.gym.core import RewardWrapper
from baselines_repro.legacy.openai import acktr_cont, actor_critics, policies, segments, tf_util
from baselines_repro.legacy.openai.cmd_util import make_atari_env, make_robotics_env
from baselines_repro.legacy.openai.vec_env import DummyVecEnv
from baselines_repro.ppo1.cnn_policy import CnnPolicy
from baselines_repro.ppo1.mlp_policy import MlpPolicy

_POLICIES = {
    "cnn": policies.CnnPolicy,
    "lstm": policies.LstmPolicy,
    "lnlstm": policies.LnLstmPolicy,
    "mlp": policies.MlpPolicy,
}
_ACER_POLICIES = {"cnn": policies.AcerCnnPolicy, "lstm": policies.AcerLstmPolicy}
_HUMANOID = "Humanoid-v2"


def _games(env_id: str, count: int, seed: int | None) -> closing:
    return closing(VecFrameStack(make_atari_env(env_id, count, seed), 4))


def _mlp(width: int, depth: int = 2) -> Any:
    return functools.partial(MlpPolicy, hid_size=width, num_hid_layers=depth)


def a2c_atari(env_id: str, num_timesteps: int, seed: int, policy: str, lrschedule: str, num_env: int) -> None:
    kind, steps = _POLICIES[check.one_of("policy", policy, _POLICIES)], shared.a_tenth_more(num_timesteps)
    with _games(env_id, num_env, seed) as env:
        actor_critics.a2c_learn(kind, env, seed, total_timesteps=steps, lrschedule=lrschedule)


def acer_atari(env_id: str, num_timesteps: int, seed: int, policy: str, lrschedule: str, num_cpu: int) -> None:
    kind, steps = _ACER_POLICIES[check.one_of("policy", policy, _ACER_POLICIES)], shared.a_tenth_more(num_timesteps)
    with closing(make_atari_env(env_id, num_cpu, seed)) as env:
        actor_critics.acer_simple_learn(kind, env, seed, total_timesteps=steps, lrschedule=lrschedule)


def acktr_atari(env_id: str, num_timesteps: int, seed: int, num_cpu: int) -> None:
    kind, steps = functools.partial(policies.CnnPolicy, one_dim_bias=True), shared.a_tenth_more(num_timesteps)
    with _games(env_id, num_cpu, seed) as env:
        actor_critics.acktr_disc_learn(policy=kind, env=env, seed=seed, total_timesteps=steps, nprocs=num_cpu)


def acktr_mujoco(env_id: str, num_timesteps: int, seed: int) -> None:
    with closing(make_mujoco_env(env_id, seed)) as env:
        sizes = env.observation_space.shape[0], env.action_space.shape[0]  # type: ignore[index]
        with tf.variable_scope("vf"):
            values = acktr_cont.NeuralNetValueFunction(*sizes)
        with tf.variable_scope("pi"):
            policy = acktr_cont.GaussianMlpPolicy(*sizes)
        acktr_cont.learn(
            env, policy, values, gamma=0.99, lam=0.97, timesteps_per_batch=2500, num_timesteps=num_timesteps
        )


def ppo2_atari(env_id: str, num_timesteps: int, seed: int, policy: str) -> None:
    kind, steps = _POLICIES[check.one_of("policy", policy, _POLICIES)], shared.a_tenth_more(num_timesteps)
    own = {"nsteps": 128, "nminibatches": 4, "lr": lambda left: 2.5e-4 * left, "log_interval": 1}
    with _games(env_id, 8, seed) as env:
        actor_critics.ppo2_learn(policy=kind, env=env, total_timesteps=steps, **own, **shared.PPO2_ATARI)


def ppo2_mujoco(env_id: str, num_timesteps: int, seed: int) -> tuple[Any, VecNormalize]:
    env = VecNormalize(DummyVecEnv([lambda: shared.monitored(env_id, shared.own_seed(seed), "")]))
    own = {"nsteps": 2048, "lr": 3e-4, "log_interval": 1} | shared.PPO2_MUJOCO
    return actor_critics.ppo2_learn(policy=policies.MlpPolicy, env=env, total_timesteps=num_timesteps, **own), env


def ppo1_atari(env_id: str, num_timesteps: int, seed: int | None) -> None:
    with closing(shared.one_game(env_id, seed)) as env:
        segments.ppo1_learn(env, CnnPolicy, max_timesteps=shared.a_tenth_more(num_timesteps), **shared.PPO1_ATARI)


def ppo1_mujoco(env_id: str, num_timesteps: int, seed: int | None) -> None:
    with closing(make_mujoco_env(env_id, seed)) as env:
        segments.ppo1_learn(env, _mlp(64), max_timesteps=num_timesteps, **shared.PPO1_MUJOCO)


def ppo1_robotics(env_id: str, num_timesteps: int, seed: int) -> None:
    with closing(make_robotics_env(env_id, shared.own_seed(seed), shared.launched_rank())) as env:
        segments.ppo1_learn(env, _mlp(256, 3), max_timesteps=num_timesteps, **shared.PPO1_ROBOTICS)


class RewScale(RewardWrapper):
    def __init__(self, env: Any, scale: float) -> None:
        super().__init__(env)
        self.scale = scale

    def reward(self, r: float) -> float:
        return self.scale * r


def ppo1_humanoid(num_timesteps: int, seed: int | None, model_path: str | None = None) -> Any:
    settings = shared.PPO1_MUJOCO | {"clip_param": 0.1, "optim_stepsize": 1e-4, "schedule": "constant"}
    logger.info("The log's rewards are a tenth of the task's. The monitor's file has the task's own.")
    with closing(RewScale(make_mujoco_env(_HUMANOID, seed), 0.1)) as env:
        policy = segments.ppo1_learn(env, _mlp(64), max_timesteps=num_timesteps, **settings)
    if model_path:
        tf_util.save_state(model_path)
    return policy


def ppo1_humanoid_main() -> None:
    task = {name: own for name, own in flags.of_task(_HUMANOID, 50_000_000).items() if name != "env"}
    args = flags.parse({**task, **flags.PLAY, "model_path": (str, "the policy; by default in the log's folder")})
    shared.start_log()
    path = args.model_path or str(Path(logger.get_dir() or "", "humanoid_policy"))
    if not args.play:
        ppo1_humanoid(args.num_timesteps, args.seed, path)
        return
    policy = ppo1_humanoid(0, args.seed)
    tf_util.load_state(path)
    shared.enjoy(make_mujoco_env(_HUMANOID, 0), lambda observation: policy.act(False, observation)[0])


def trpo_mpi_atari(env_id: str, num_timesteps: int, seed: int) -> None:
    with closing(shared.one_game(env_id, seed)) as env:
        steps = shared.a_tenth_more(num_timesteps)
        segments.trpo_learn(env, policies.SeparateCnnPolicy, max_timesteps=steps, **shared.TRPO_ATARI)


def trpo_mpi_mujoco(env_id: str, num_timesteps: int, seed: int) -> None:
    shared.keep_log()
    with closing(make_mujoco_env(env_id, shared.own_seed(seed))) as env:
        segments.trpo_learn(env, _mlp(32), max_timesteps=num_timesteps, **shared.TRPO_MUJOCO)


_SCHEDULED = flags.ATARI | {"lrschedule": shared.SCHEDULE}
a2c_atari_main = shared.command(a2c_atari, {**_SCHEDULED, **shared.policy_flag("cnn", "lstm", "lnlstm")}, num_env=16)
acer_atari_main = shared.command(
    acer_atari, {**_SCHEDULED, **shared.policy_flag(*_ACER_POLICIES), **shared.LOGDIR}, num_cpu=16
)
acktr_atari_main = shared.command(acktr_atari, flags.ATARI, num_cpu=32)
acktr_mujoco_main = shared.command(acktr_mujoco, flags.MUJOCO)
ppo1_atari_main = shared.command(ppo1_atari, flags.ATARI)
ppo1_mujoco_main = shared.command(ppo1_mujoco, flags.MUJOCO)
ppo1_robotics_main = shared.command(ppo1_robotics, flags.ROBOTICS)
ppo2_atari_main = shared.command(ppo2_atari, {**flags.ATARI, **shared.policy_flag(*_POLICIES)})
ppo2_mujoco_main = shared.command(ppo2_mujoco, {**flags.MUJOCO, **flags.PLAY})
trpo_mpi_atari_main = shared.command(trpo_mpi_atari, flags.ATARI)
trpo_mpi_mujoco_main = shared.command(trpo_mpi_mujoco, flags.MUJOCO)

"""Stable-Baselines3's PPO. Its stock networks are Baselines': separate 64x64 tanh ones, or the Nature CNN."""

import sys
from typing import Any

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv, VecFrameStack

from ..protocol import Job
from .sb3_common import normalised_env, train

# Forked workers need not import PyTorch again, which would take most of the start-up.
ATARI_VEC_ENVS: dict[str, dict[str, Any]] = {
    "atari": {"vec_env_cls": DummyVecEnv},
    "atari-subprocesses": {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "fork"}},
}


def atari_env(job: Job, kind: str) -> VecEnv:
    # The prefix has Gymnasium import ale_py, which registers the games.
    env = make_atari_env(f"ale_py:{job.env_id}", job.num_envs, job.seed, **ATARI_VEC_ENVS[kind])
    return VecFrameStack(env, n_stack=4)


def main(job: Job, kind: str, tuning: str = "tuned") -> None:
    policy, env = ("MlpPolicy", normalised_env(job)) if kind == "mujoco" else ("CnnPolicy", atari_env(job, kind))
    if tuning == "as-shipped":
        train(PPO(policy, env, seed=job.seed, device="cpu", **job.settings), job)
        return
    # These three are not its defaults, but they save time and leave the algorithm as it is.
    torch.distributions.Distribution.set_default_validate_args(False)
    fused_adam = {"optimizer_kwargs": {"fused": True, "eps": 1e-5}}
    model = PPO(policy, env, policy_kwargs=fused_adam, seed=job.seed, device="cpu", **job.settings)
    model.policy.to(memory_format=torch.channels_last)
    train(model, job)


if __name__ == "__main__":
    main(Job.from_argument(sys.argv[1]), *sys.argv[2:])

"""SBX's PPO: Stable-Baselines3 with its networks in JAX. The stock ones are separate, 64x64 and tanh."""

import sys

import jax
from sbx import PPO

from ..protocol import Job
from .sb3_common import normalised_env, train


def main(job: Job) -> None:
    train(PPO("MlpPolicy", normalised_env(job), seed=job.seed, device="cpu", **job.settings), job)


if __name__ == "__main__":
    # On one core, handing each small computation to another thread only adds a switch.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    main(Job.from_argument(sys.argv[1]))

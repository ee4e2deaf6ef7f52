"""sb3-contrib's TRPO, with Baselines' MuJoCo networks: separate, 32x32 and tanh."""

import sys

import torch
from sb3_contrib import TRPO

from ..protocol import Job
from .sb3_common import normalised_env, train


def main(job: Job) -> None:
    torch.distributions.Distribution.set_default_validate_args(False)
    policy_kwargs = {"net_arch": [32, 32], "optimizer_kwargs": {"fused": True}}
    model = TRPO(
        "MlpPolicy", normalised_env(job), policy_kwargs=policy_kwargs, seed=job.seed, device="cpu", **job.settings
    )
    train(model, job)


if __name__ == "__main__":
    main(Job.from_argument(sys.argv[1]))

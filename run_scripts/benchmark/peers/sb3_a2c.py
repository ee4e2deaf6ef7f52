"""Stable-Baselines3's A2C, whose defaults are separate 64x64 tanh networks, RMSProp and rollouts of 5 steps."""

import sys

import torch
from stable_baselines3 import A2C

from ..protocol import Job
from .sb3_common import StepStopwatch, normalised_env


def main(job: Job) -> None:
    torch.distributions.Distribution.set_default_validate_args(False)
    settings = {name: value for name, value in job.settings.items() if name != "n_steps"}
    model = A2C("MlpPolicy", normalised_env(job), seed=job.seed, device="cpu", **settings)
    model.learn(job.steps, callback=(stopwatch := StepStopwatch(job.steps_per_update)))
    stopwatch.trace.save()


if __name__ == "__main__":
    main(Job.from_argument(sys.argv[1]))

"""SAC and DQN from Stable-Baselines3 or SBX, which take the same arguments."""

import importlib
import sys
from typing import Any

from stable_baselines3.common.env_util import make_vec_env

from ..protocol import Job
from .sb3_common import StepStopwatch


def main(job: Job, library: str) -> None:
    settings = {name: value for name, value in job.settings.items() if name != "n_steps"}
    policy_kwargs: dict[str, Any] = {"net_arch": settings.pop("net_arch")}
    peer = importlib.import_module({"sbx": "sbx", "sb3": "stable_baselines3"}[library])
    if library == "sbx":
        import jax

        jax.config.update("jax_cpu_enable_async_dispatch", False)
    else:
        import torch

        torch.distributions.Distribution.set_default_validate_args(False)
        policy_kwargs["optimizer_kwargs"] = {"fused": True}
    env = make_vec_env(job.env_id, 1, job.seed, env_kwargs=job.env_kwargs)
    algorithm = {"sac": peer.SAC, "deepq": peer.DQN}[job.algorithm]
    model = algorithm("MlpPolicy", env, policy_kwargs=policy_kwargs, seed=job.seed, device="cpu", **settings)
    model.learn(job.steps, callback=(stopwatch := StepStopwatch(job.steps_per_update)))
    stopwatch.trace.save()


if __name__ == "__main__":
    main(Job.from_argument(sys.argv[1]), sys.argv[2])

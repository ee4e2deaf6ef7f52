"""The class PPO2 as most scripts use it: on a task of their own making, behind VecNormalize, with a callback."""

import sys

import gymnasium

from baselines_repro import PPO2
from baselines_repro.bench import Monitor
from baselines_repro.stable_api.common.callbacks import BaseCallback
from baselines_repro.stable_api.common.vec_env import DummyVecEnv, VecNormalize

from .protocol import Job, Trace


class Stopwatch(BaseCallback):
    """It is called at every step, and reads that step's `info`."""

    def __init__(self) -> None:
        super().__init__()
        self.trace, self.farthest = Trace(), 0.0

    def _on_step(self) -> bool:
        self.farthest = max(self.farthest, self.locals["infos"][0]["x_position"])
        return True

    def _on_rollout_start(self) -> None:
        if self.num_timesteps:
            self.trace.mark(self.num_timesteps)

    _on_training_end = _on_rollout_start


def main(job: Job) -> None:
    env, own = VecNormalize(DummyVecEnv([lambda: Monitor(gymnasium.make(job.env_id), "log")])), job.settings
    settings = {name: own[name] for name in ("n_steps", "learning_rate", "ent_coef")}
    settings |= {"nminibatches": own["n_steps"] // own["batch_size"], "noptepochs": own["n_epochs"]}
    PPO2("MlpPolicy", env, seed=job.seed, verbose=1, **settings).learn(job.steps, (stopwatch := Stopwatch()))
    stopwatch.trace.save()


if __name__ == "__main__":
    main(Job.from_argument(sys.argv[1]))

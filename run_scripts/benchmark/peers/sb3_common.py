"""What Stable-Baselines3 and SBX share: their environments, and timing through a callback."""

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from ..protocol import Job, Trace


class Stopwatch(BaseCallback):
    """No event marks the end of an update, but the next rollout, or the end of training, follows at once."""

    def __init__(self) -> None:
        super().__init__()
        self.trace = Trace()

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps > 0:
            self.trace.mark(self.model.num_timesteps)

    def _on_training_end(self) -> None:
        self.trace.mark(self.model.num_timesteps)


class StepStopwatch(BaseCallback):
    """For updates that are too short to time one by one."""

    def __init__(self, interval: int) -> None:
        super().__init__()
        self.interval, self.trace = interval, Trace()

    def _on_step(self) -> bool:
        if self.num_timesteps % self.interval == 0:
            self.trace.mark(self.num_timesteps)
        return True


def normalised_env(job: Job) -> VecEnv:
    return VecNormalize(make_vec_env(job.env_id, job.num_envs, job.seed))  # make_vec_env adds the Monitor


def train(model: BaseAlgorithm, job: Job) -> None:
    stopwatch = Stopwatch()
    model.learn(job.steps, callback=stopwatch)
    stopwatch.trace.save()
    model.env.close()

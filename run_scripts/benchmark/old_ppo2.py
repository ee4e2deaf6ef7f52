"""PPO2 on a MuJoCo task as a script of 2019 had it. It runs only through the launcher."""

import sys
from typing import Any

import gym
import tensorflow as tf
from baselines import bench, logger
from baselines.common.vec_env.dummy_vec_env import DummyVecEnv
from baselines.common.vec_env.vec_normalize import VecNormalize
from baselines.ppo2 import defaults, ppo2

from .protocol import Job, Trace


def main(job: Job) -> None:
    logger.configure("log")
    tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)).__enter__()
    env: Any = gym.make(job.env_id.replace("-v4", "-v2"))
    env.seed(job.seed)
    trace = Trace()
    ppo2.learn(
        network="mlp",
        env=VecNormalize(DummyVecEnv([lambda: bench.Monitor(env, logger.get_dir())])),
        total_timesteps=job.steps,
        seed=job.seed,
        update_fn=lambda update: trace.mark(update * job.steps_per_update),
        **defaults.mujoco(),
    )
    trace.save()


if __name__ == "__main__":
    main(Job.from_argument(sys.argv[1]))

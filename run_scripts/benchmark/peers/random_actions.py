"""The environment alone: the ceiling for any learner that steps it through Gymnasium. Or only its physics."""

import sys
from typing import Any

import gymnasium
import mujoco

from ..protocol import Job, Trace


def step(env: gymnasium.Env, actions: list) -> None:
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()


def simulate(env: Any, actions: list) -> None:
    task = env.unwrapped
    for half in (actions[: len(actions) // 2], actions[len(actions) // 2 :]):  # About an episode each.
        env.reset()
        model, data, controls, frames = task.model, task.data, task.data.ctrl, task.frame_skip
        for action in half:
            controls[:] = action
            mujoco.mj_step(model, data, frames)


def main(job: Job, only_physics: bool) -> None:
    env, trace = gymnasium.make(job.env_id, **job.env_kwargs), Trace()
    env.reset(seed=job.seed)
    env.action_space.seed(job.seed)
    # Sampling is slow enough to show in the rate, and is no part of the environment.
    actions = [env.action_space.sample() for _ in range(job.steps_per_update)]
    for update in range(1, job.updates + 1):
        (simulate if only_physics else step)(env, actions)
        trace.mark(update * job.steps_per_update)
    trace.save()


if __name__ == "__main__":
    main(Job.from_argument(sys.argv[1]), "physics" in sys.argv)

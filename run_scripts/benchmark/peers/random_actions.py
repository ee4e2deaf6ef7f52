"""The environment alone: the ceiling for any learner that steps it through Gymnasium. Or only its physics."""

import importlib
import sys
from typing import Any

import gymnasium
import mujoco
import numpy as np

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


def step_dm_control(job: Job) -> None:
    """Through its own interface, which is faster than Gymnasium's."""
    from dm_control import suite

    env, trace = suite.load(*job.env_id.partition("/")[2].split("-")[:2], {"random": job.seed}), Trace()
    actions = np.random.default_rng(job.seed).uniform(-1, 1, (job.steps_per_update, *env.action_spec().shape))
    for update in range(1, job.updates + 1):
        for action in actions:
            env.step(action)  # It restarts by itself.
        trace.mark(update * job.steps_per_update)
    trace.save()


def main(job: Job, only_physics: bool) -> None:
    if job.env_id.startswith("dm_control/"):
        importlib.import_module("shimmy")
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
    given = Job.from_argument(sys.argv[1])
    if "dm_env" in sys.argv:
        step_dm_control(given)
    else:
        main(given, "physics" in sys.argv)

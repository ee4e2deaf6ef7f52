"""The environment alone: the ceiling for any learner that steps it through Gymnasium."""

import sys

import gymnasium

from ..protocol import Job, Trace


def main(job: Job) -> None:
    env, trace = gymnasium.make(job.env_id), Trace()
    env.reset(seed=job.seed)
    env.action_space.seed(job.seed)
    # Sampling is slow enough to show in the rate, and is no part of the environment.
    actions = [env.action_space.sample() for _ in range(job.steps_per_update)]
    for update in range(1, job.updates + 1):
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        trace.mark(update * job.steps_per_update)
    trace.save()


if __name__ == "__main__":
    main(Job.from_argument(sys.argv[1]))

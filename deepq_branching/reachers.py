"""Internal: the paper's Reacher tasks, as facts read from its authors' definitions. `reacher_env` simulates them."""

from typing import NamedTuple

import gymnasium


class Reacher(NamedTuple):
    hinge_limits: tuple[float | None, ...]  # radians either way, or None for a hinge that turns freely
    goal_radii: tuple[float, float]  # metres from the origin, between which the target lies
    steps: int


REACHERS = {
    3: Reacher((None, 0.9, 2.8), (0.08, 0.3), 50),
    4: Reacher((None, 1.1, 1.7, 1.4), (0.04, 0.4), 60),
    5: Reacher((None, 0.9, 1.0, 1.4, 1.4), (0.07, 0.5), 70),
    6: Reacher((None, 0.8, 0.9, 1.0, 1.2, 1.4), (0.05, 0.6), 80),
}


def register_reachers() -> None:
    for joints, task in REACHERS.items():
        gymnasium.register(
            f"Reacher{joints}DOF-v0",
            "deepq_branching.reacher_env:ReacherEnv",
            max_episode_steps=task.steps,
            kwargs={"joints": joints},
        )

"""Each task's observation, reward and ending, at its default settings.

They are kernels, called after the physics with the same four arguments and then the arrays of `mjData` that they read:
the action, the seconds of a step, the bodies' masses, and the first of those arrays as it was before the step.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

Outcome = tuple[Array, float, bool]


def effort(action: Array, weight: float) -> float:
    """The cost of an action, in its own precision as NumPy computes it."""
    squares = action * action
    if len(squares) == 8:  # NumPy adds eight numbers in pairs.
        for _ in range(3):
            squares = squares[0::2] + squares[1::2]
    total = squares[0]
    for square in squares[1:]:
        total += square
    return action.dtype.type(weight) * total


def limited(values: Array) -> Array:
    return np.minimum(np.maximum(values, -10.0), 10.0)


def half_cheetah(action: Array, dt: float, mass: Array, before: Array, qpos: Array, qvel: Array) -> Outcome:
    return np.concatenate((qpos[1:], qvel)), (qpos[0] - before[0]) / dt - effort(action, 0.1), False


def swimmer(action: Array, dt: float, mass: Array, before: Array, qpos: Array, qvel: Array) -> Outcome:
    return np.concatenate((qpos[2:], qvel)), (qpos[0] - before[0]) / dt - effort(action, 1e-4), False


def hopper(action: Array, dt: float, mass: Array, before: Array, qpos: Array, qvel: Array) -> Outcome:
    is_calm = (np.abs(qpos[2:]) < 100).all() and (np.abs(qvel) < 100).all()
    stands = is_calm and qpos[1] > 0.7 and abs(qpos[2]) < 0.2
    return np.concatenate((qpos[1:], limited(qvel))), (qpos[0] - before[0]) / dt + 1 - effort(action, 1e-3), not stands


def walker(action: Array, dt: float, mass: Array, before: Array, qpos: Array, qvel: Array) -> Outcome:
    stands = 0.8 < qpos[1] < 2 and abs(qpos[2]) < 1
    return np.concatenate((qpos[1:], limited(qvel))), (qpos[0] - before[0]) / dt + 1 - effort(action, 1e-3), not stands


def pendulum(action: Array, dt: float, mass: Array, before: Array, qpos: Array, qvel: Array) -> Outcome:
    observation = np.concatenate((qpos, qvel))
    return observation, 1.0, not (np.isfinite(observation).all() and abs(qpos[1]) <= 0.2)


def double_pendulum(
    action: Array, dt: float, mass: Array, before: Array, qpos: Array, qvel: Array, forces: Array, sites: Array
) -> Outcome:
    x, height = sites[0, 0], sites[0, 2]
    reward = 10 - (0.01 * x**2 + (height - 2) ** 2) - (1e-3 * qvel[1] ** 2 + 5e-3 * qvel[2] ** 2)
    angles = qpos[1:]
    return (
        np.concatenate((qpos[:1], np.sin(angles), np.cos(angles), limited(qvel), limited(forces))),
        reward,
        height <= 1,
    )


def reacher(action: Array, dt: float, mass: Array, before: Array, xpos: Array, qpos: Array, qvel: Array) -> Outcome:
    """The last two bodies are the fingertip and the target. It is their distance before the step that counts."""
    angles, distance = qpos[:2], math.sqrt(((before[-2] - before[-1]) ** 2).sum())
    observation = np.concatenate((np.cos(angles), np.sin(angles), qpos[2:], qvel[:2], xpos[-2] - xpos[-1]))
    return observation, -distance - effort(action, 1.0), False


def ant(action: Array, dt: float, mass: Array, before: Array, xpos: Array, qpos: Array, qvel: Array) -> Outcome:
    stands = np.isfinite(qpos).all() and np.isfinite(qvel).all() and 0.2 <= qpos[2] <= 1
    return np.concatenate((qpos[2:], qvel)), (xpos[1, 0] - before[1, 0]) / dt + 1 - effort(action, 0.5), not stands


def humanoid(
    action: Array,
    dt: float,
    mass: Array,
    before: Array,
    xipos: Array,
    qpos: Array,
    qvel: Array,
    cinert: Array,
    cvel: Array,
    actuation: Array,
    contacts: Array,
) -> Outcome:
    speed = (mass * (xipos[:, 0] - before[:, 0])).sum() / mass.sum() / dt
    observation = np.concatenate((qpos[2:], qvel, cinert.ravel(), cvel.ravel(), actuation, contacts.ravel()))
    return observation, 1.25 * speed + 5 - effort(action.astype(np.float64), 0.1), not 1 < qpos[2] < 2


class Task(NamedTuple):
    kernel: Callable[..., Outcome]
    reads: tuple[str, ...] = ("qpos", "qvel")


# By their modules in gymnasium.envs.mujoco.
TASKS = {
    "half_cheetah_v4": Task(half_cheetah),
    "swimmer_v4": Task(swimmer),
    "hopper_v4": Task(hopper),
    "walker2d_v4": Task(walker),
    "inverted_pendulum_v4": Task(pendulum),
    "inverted_double_pendulum_v4": Task(double_pendulum, ("qpos", "qvel", "qfrc_constraint", "site_xpos")),
    "reacher_v4": Task(reacher, ("xpos", "qpos", "qvel")),
    "ant_v4": Task(ant, ("xpos", "qpos", "qvel")),
    "humanoid_v4": Task(humanoid, ("xipos", "qpos", "qvel", "cinert", "cvel", "qfrc_actuator", "cfrc_ext")),
}

"""The kernels that give a step's observation, reward and ending, once the physics has run.

Each takes the action, `places` as they were before the step, `places` as they are, its settings, and the views of
`mjData` that it reads. `tasks.py` chooses those for each task.
"""

import math

import numpy as np
from numpy import ndarray as Array

from baselines_repro.core.envs.running_stats import sum_as_numpy

Outcome = tuple[Array, float, bool]


def effort(action: Array, weight: float) -> float:
    """The cost of an action, in its own precision."""
    return action.dtype.type(weight) * sum_as_numpy(action * action)


def clipped(value: Array, low: float, high: float) -> Array:
    return np.minimum(np.maximum(value, low), high)


def distance(one: Array, other: Array) -> float:
    return math.sqrt(((one - other) ** 2).sum())


def locomotion(
    action: Array,
    before: Array,
    places: Array,
    settings: Array,
    masses: Array,
    contacts: Array,
    observed: tuple[Array, ...],
    clips: Array,
    watched: tuple[Array, ...],
    healthy_ranges: Array,
) -> Outcome:
    """Rewards the speed of the centre of `masses`, and health, which is that everything `watched` is in its range."""
    seconds, start_weight, forward_weight, healthy_reward, fallen_reward, ends_on_falling = settings[:6]
    control_weight, controls_are_double, contact_weight, least_force, most_force, least_cost, most_cost = settings[6:]
    observation, filled = np.empty(sum([len(part) for part in observed])), 0
    for index, part in enumerate(observed):
        for value in part:
            observation[filled] = clipped(value, clips[index, 0], clips[index, 1])
            filled += 1

    is_healthy = True
    for index, part in enumerate(watched):
        for value in part:
            is_healthy &= healthy_ranges[index, 0] < value < healthy_ranges[index, 1]

    speed = (masses * (places[:, 0] - start_weight * before[:, 0])).sum() / masses.sum() / seconds
    cost = effort(action.astype(np.float64), control_weight) if controls_are_double else effort(action, control_weight)
    if len(contacts):
        cost += clipped(contact_weight * (clipped(contacts, least_force, most_force) ** 2).sum(), least_cost, most_cost)
    reward = forward_weight * speed + (healthy_reward if is_healthy else fallen_reward) - cost
    return observation, reward, bool(ends_on_falling) and not is_healthy


def double_pendulum(
    action: Array, before: Array, places: Array, settings: Array, qpos: Array, qvel: Array, forces: Array
) -> Outcome:
    """The one place is the tip."""
    (healthy_reward, fallen_reward), x, height, angles = settings, places[0, 0], places[0, 2], qpos[1:]
    bonus = fallen_reward if height <= 1 else healthy_reward
    reward = bonus - (0.01 * x**2 + (height - 2) ** 2) - (1e-3 * qvel[1] ** 2 + 5e-3 * qvel[2] ** 2)
    parts = (qpos[:1], np.sin(angles), np.cos(angles), clipped(qvel, -10.0, 10.0), clipped(forces, -10.0, 10.0))
    return np.concatenate(parts), reward, height <= 1


def reacher(action: Array, before: Array, places: Array, settings: Array, qpos: Array, qvel: Array) -> Outcome:
    """The places are the bodies'. In v4 it is the distance before the step that counts."""
    distance_weight, control_weight, counts_before = settings[:3]
    fingertip, target, axes = settings[3:].astype(np.int64)
    counted, angles = before if counts_before else places, qpos[:2]
    reward = -distance(counted[fingertip], counted[target]) * distance_weight - effort(action, control_weight)
    parts = (np.cos(angles), np.sin(angles), qpos[2:], qvel[:2], (places[fingertip] - places[target])[:axes])
    return np.concatenate(parts), reward, False


def pusher(action: Array, before: Array, places: Array, settings: Array, qpos: Array, qvel: Array) -> Outcome:
    """The places are the bodies'."""
    near_weight, distance_weight, control_weight = settings[:3]
    hand, pushed, goal = places[int(settings[3])], places[int(settings[4])], places[int(settings[5])]
    reward = -distance(pushed, goal) * distance_weight - effort(action, control_weight)
    observation = np.concatenate((qpos[:7], qvel[:7], hand, pushed, goal))
    return observation, reward - distance(pushed, hand) * near_weight, False


HELPERS = (sum_as_numpy, effort, clipped, distance)

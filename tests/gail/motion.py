"""Clips and demonstrations that the tests make for themselves."""

from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

import gail
from gail.vae.amc import BONES

METRES = 0.056444  # in one of CMU's units of length
SMALL = {"lstm_size": 8, "lstm_layers": 1, "latent_size": 3, "state_hidden": (16,), "action_hidden": (16,)}
SPEEDS = (-1, 0, 1, 3)


def amc_text(frames=100, speed=1.0, phase=0.0, heading=0.0, turning=0.0):
    """A body that swings its limbs, faster and further the faster it goes. Angles are in degrees."""
    lines = ["#!OML:ASF none.asf", ":FULLY-SPECIFIED", ":DEGREES"]
    for frame in range(frames):
        seconds = frame / 120
        angle, way = 2 * np.pi * (0.6 + 0.4 * speed) * seconds + phase, speed * seconds / METRES
        swing, lift = (12 + 6 * speed) * np.array([np.sin(angle), np.cos(angle)])
        x, z = way * np.sin(np.radians(heading)), way * np.cos(np.radians(heading))
        facing = (heading + turning * seconds + 180) % 360 - 180
        moved = {"root": [x, 18 + 0.2 * np.sin(2 * angle), z, 0, facing, 0]}
        for side, sign in (("l", 1), ("r", -1)):
            moved |= {
                f"{side}femur": [sign * swing - 15, 0, -20 * sign],
                f"{side}tibia": [35 + sign * lift],
                f"{side}humerus": [-sign * swing, 0, 70 * sign],
                f"{side}radius": [30 * speed],
            }
        rows = (f"{bone} {' '.join(f'{x:.5f}' for x in moved.get(bone, [0] * size))}" for bone, size in BONES.items())
        lines += [str(frame + 1), *rows]
    return "\n".join(lines) + "\n"


def write_clips(folder, speeds, frames=100):
    Path(folder).mkdir(parents=True)
    for index, speed in enumerate(speeds):
        Path(folder, f"clip{index}.amc").write_text(amc_text(frames, speed, phase=index + speed))


class Cart(gymnasium.Env):
    """Pushed against drag for 40 steps, from a random speed. It sees that speed, which is also its reward."""

    observation_space, action_space = spaces.Box(-10, 10, (1,)), spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.speed, self.steps = self.np_random.uniform(-1, 3), 0
        return np.float32([self.speed]), {}

    def step(self, action):
        self.speed = 0.9 * self.speed + float(np.clip(action[0], -1, 1)) + 0.1 * self.np_random.normal()
        self.steps += 1
        return np.float32([self.speed]), self.speed, False, self.steps == 40, {}


def drive(policy, seed):
    """An episode's observations and actions."""
    env, steps, done = Cart(), [], False
    observation, _ = env.reset(seed=seed)
    while not done:
        steps.append((observation, policy(observation)))
        observation, _, _, done, _ = env.step(steps[-1][1])
    return tuple(map(np.array, zip(*steps, strict=True)))


def write_styles(path, each, seed=0, speeds=SPEEDS, actions=True):
    """So many demonstrations of holding each speed, in turn."""
    generator = np.random.default_rng(seed)

    def holding(target):
        return lambda speed: np.float32(0.1 * target + 0.5 * (target - speed) + generator.normal(0, 0.2)).clip(-1, 1)

    episodes = [drive(holding(target), int(generator.integers(2**31))) for target in speeds * each]
    observations, taken = zip(*episodes, strict=True)
    gail.save_demonstrations(path, observations, actions=taken if actions else None)

import functools

import gymnasium
import numpy as np

from baselines_repro.moac import Rollouts

TASK = "BlockSlide2D-v1"


@functools.cache
def pushed(seed, episodes=12, steps=70):
    """Rollouts of noisy pushes towards the corner from all angles, and the walls that MuJoCo says were then pressed."""
    env, generator, rows = gymnasium.make(TASK).unwrapped, np.random.default_rng(seed), []
    walls = [env.model.geom(name).id for name in ("wall_x", "wall_y")]
    for _ in range(episodes):
        observation, push, pressed = env.reset()[0], generator.uniform(-3, -0.3, 2), 0
        for step in range(steps):
            following, *_, info = env.step(push + generator.normal(size=2))
            rows.append((observation, step == 0, info["contact_force"], pressed))
            touched = env.data.contact.geom1[env.data.efc_force[env.data.contact.efc_address] > 0]
            observation, pressed = following, np.isin(walls, touched) @ [1, 2]
    *arrays, contacts = map(np.array, zip(*rows, strict=True))
    return Rollouts(*arrays), contacts


def agreement(modes, contacts):
    return sum(np.bincount(contacts[modes == mode]).max() for mode in set(modes)) / len(modes)

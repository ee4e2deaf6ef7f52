"""Measures the replay buffers: `python run_scripts/replay_benchmark.py`. It needs the extra `atari`."""

import timeit
from typing import Any

import numpy as np
import psutil
from gymnasium.spaces import Discrete

from baselines_repro.common.atari_wrappers import make_atari, wrap_deepmind
from baselines_repro.core.experience.replay import PrioritizedReplayBuffer, ReplayBuffer

ATARI_STEPS, BATCH = 100_000, 64


def atari_megabytes() -> float:
    """Breakout, played at random, has short episodes and so shares fewer frames than most games."""
    env, buffer = wrap_deepmind(make_atari("BreakoutNoFrameskip-v4"), frame_stack=True), ReplayBuffer(ATARI_STEPS)
    assert isinstance(env.action_space, Discrete)
    (observation, _), before = env.reset(seed=0), psutil.Process().memory_info().rss
    for action in np.random.default_rng(0).integers(env.action_space.n, size=ATARI_STEPS):
        following, reward, terminated, truncated, _ = env.step(action)
        buffer.add(observation, action, float(reward), following, terminated)
        observation = env.reset()[0] if terminated or truncated else following
    return (psutil.Process().memory_info().rss - before) / 1e6


def microseconds_a_sample(buffer: Any, size: int, *settings: float) -> float:
    observation, action = np.ones(17, np.float32), np.ones(6, np.float32)
    for _ in range(size):
        buffer.add(observation, action, 0.0, observation, 0.0)
    return min(timeit.repeat(lambda: buffer.sample(BATCH, *settings), number=2000, repeat=5)) / 2000 * 1e6


if __name__ == "__main__":
    for size in (100_000, 1_000_000):
        uniform = microseconds_a_sample(ReplayBuffer(size), size)
        prioritized = microseconds_a_sample(PrioritizedReplayBuffer(size, 0.6), size, 0.4)
        print(f"A batch of {BATCH} from {size:,} steps: {uniform:.0f} us uniformly, {prioritized:.0f} us by priority")
    print(f"{ATARI_STEPS:,} Atari steps: {atari_megabytes():.0f} MB")

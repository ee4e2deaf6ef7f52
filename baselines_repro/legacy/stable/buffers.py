"""The replay buffers, with the insides that users' subclasses read."""

from collections.abc import Sequence
from typing import Any

from baselines_repro.legacy.openai import replay_buffer
from baselines_repro.stable_api.common import buffers

__all__ = ["PrioritizedReplayBuffer", "ReplayBuffer"]


class ReplayBuffer(replay_buffer.ReplayBuffer, buffers.ReplayBuffer):
    def _encode_sample(self, idxes: Sequence[int], env: Any = None) -> tuple:
        return buffers._normalized(super()._encode_sample(idxes), env)


class PrioritizedReplayBuffer(buffers.PrioritizedReplayBuffer, replay_buffer.PrioritizedReplayBuffer, ReplayBuffer):
    pass

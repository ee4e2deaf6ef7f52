"""OpenAI Baselines and Stable Baselines 2 on today's stack. Importing the package loads nothing heavy."""

from typing import TYPE_CHECKING

from baselines_repro.core.lazy import lazy_exports
from baselines_repro.core.registry import EXPORTS
from baselines_repro.core.versions import __version__ as __version__

if TYPE_CHECKING:
    from baselines_repro.core.envs.open_loop import replay_actions
    from baselines_repro.core.errors import UsageError
    from baselines_repro.core.saved.evaluation import Evaluation
    from baselines_repro.core.saved.policy import SavedPolicy, load
    from baselines_repro.core.training.scores import Score
    from baselines_repro.stable_api.a2c import A2C
    from baselines_repro.stable_api.acer import ACER
    from baselines_repro.stable_api.acktr import ACKTR
    from baselines_repro.stable_api.ddpg.ddpg import DDPG
    from baselines_repro.stable_api.deepq.dqn import DQN
    from baselines_repro.stable_api.her.her import HER
    from baselines_repro.stable_api.ppo1 import PPO1
    from baselines_repro.stable_api.ppo2 import PPO2
    from baselines_repro.stable_api.sac.sac import SAC
    from baselines_repro.stable_api.td3.td3 import TD3
    from baselines_repro.stable_api.trpo_mpi import TRPO
    from baselines_repro.user_loop.agent import Agent
    from gail.model import GAIL

__all__ = [
    "A2C",
    "ACER",
    "ACKTR",
    "DDPG",
    "DQN",
    "GAIL",
    "HER",
    "PPO1",
    "PPO2",
    "SAC",
    "TD3",
    "TRPO",
    "Agent",
    "Evaluation",
    "SavedPolicy",
    "Score",
    "UsageError",
    "load",
    "replay_actions",
]

__getattr__ = lazy_exports(__name__, EXPORTS)

"""Stable Baselines 2's interface: write `baselines_repro.stable_api` where a script had `stable_baselines`."""

from typing import TYPE_CHECKING

from baselines_repro.core.lazy import lazy_exports
from baselines_repro.core.registry import EXPORTS

if TYPE_CHECKING:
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

__all__ = ["A2C", "ACER", "ACKTR", "DDPG", "DQN", "GAIL", "HER", "PPO1", "PPO2", "SAC", "TD3", "TRPO"]

__getattr__ = lazy_exports(__name__, {name: EXPORTS[name] for name in __all__})

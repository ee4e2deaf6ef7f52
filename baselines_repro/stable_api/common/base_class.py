"""The classes that users' own models derive from."""

from baselines_repro.stable_api.common.actor_critic_model import ActorCriticRLModel
from baselines_repro.stable_api.common.base_model import BaseRLModel
from baselines_repro.stable_api.common.misc_util import SetVerbosity
from baselines_repro.stable_api.common.off_policy_model import OffPolicyRLModel
from baselines_repro.stable_api.common.tensorboard import TensorboardWriter

__all__ = ["ActorCriticRLModel", "BaseRLModel", "OffPolicyRLModel", "SetVerbosity", "TensorboardWriter"]

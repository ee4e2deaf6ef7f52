"""PPO1's dense policy, with the order of arguments and the variable names that Baselines' GAIL gave it."""

from typing import Any

from baselines_repro.ppo1 import mlp_policy

__all__ = ["MlpPolicy"]


class MlpPolicy(mlp_policy.MlpPolicy):
    _separator, _variable_names, _logstd_name = "", ("w", "b"), "logstd"

    def __init__(self, name: str, reuse: bool = False, *args: Any, **kwargs: Any) -> None:
        super().__init__(name, *args, **{"reuse": reuse, **kwargs})

"""TD3 in the style of Baselines, which had none. It is what `run --alg td3` trains."""

from baselines_repro.td3.td3 import learn

__all__ = ["learn"]

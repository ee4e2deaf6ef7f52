"""PPO1 with a network by name, and the settings of Baselines' MuJoCo script. It is what `run --alg ppo1` trains."""

import functools
from collections.abc import Callable
from typing import Any

from baselines_repro.common.load_path import with_saved_network
from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.ppo1 import pposgd_simple
from baselines_repro.ppo1.cnn_policy import CnnPolicy
from baselines_repro.ppo1.mlp_policy import MlpPolicy

__all__ = ["learn"]

_OF_BOTH = {"encoders": None, "distribution": None}
_NETWORKS: dict[str, tuple[Any, dict[str, Any]]] = {
    "mlp": (MlpPolicy, {"hid_size": 64, "num_hid_layers": None, "gaussian_fixed_var": True, **_OF_BOTH}),
    "cnn": (CnnPolicy, {"kind": "large", **_OF_BOTH}),
}


@with_saved_network
@originals.switches
def learn(
    *,
    network: str | Callable[..., Any] = "mlp",
    env: Any,
    total_timesteps: float,
    seed: int | None = None,
    timesteps_per_actorbatch: int = 2048,
    clip_param: float = 0.2,
    entcoeff: float = 0.0,
    optim_epochs: int = 10,
    optim_stepsize: float = 3e-4,
    optim_batchsize: int | None = 64,
    gamma: float = 0.99,
    lam: float = 0.95,
    adam_epsilon: float = 1e-5,
    schedule: str = "linear",
    anneal_clip: bool = True,
    count_every_step: bool = True,
    bootstrap_time_limits: bool = False,
    compile_updates: bool | None = None,
    callback: Callable[[dict, dict], object] | None = None,
    load_path: Location | None = None,
    **network_kwargs: Any,
) -> Any:
    """`pposgd_simple.learn`, in which `network` is "mlp", "cnn" or a `policy_fn`, with `network_kwargs`."""
    settings = dict(locals())
    for name in ("network", "env", "total_timesteps", "network_kwargs"):
        del settings[name]
    policy_fn = _policy_fn(network, network_kwargs, list(settings))
    return pposgd_simple.learn(env, policy_fn, max_timesteps=total_timesteps, **settings)


def _policy_fn(network: Any, network_kwargs: dict[str, Any], others: list[str]) -> Callable[..., Any]:
    if (known := _network_settings(network)) is not None:
        check.refuse_unknown(network_kwargs, known, "the algorithm or of its network", others)
    return functools.partial(network if callable(network) else _NETWORKS[network.lower()][0], **network_kwargs)


def _network_settings(network: Any) -> dict[str, Any] | None:
    """What `network_kwargs` can be, with their defaults; None if anything."""
    return None if callable(network) else _NETWORKS[check.one_of("This algorithm's network", network, _NETWORKS)][1]

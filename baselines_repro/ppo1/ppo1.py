"""PPO1 with a network by name, and the settings of Baselines' MuJoCo script. It is what `run --alg ppo1` trains."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from gymnasium import Env

from baselines_repro.common.load_path import with_saved_network
from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.algorithms import ppo1
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.settings import described_by
from baselines_repro.core.training.budget import Budget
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
@described_by(ppo1.Config, Budget, timesteps_per_actorbatch="nsteps")
@originals.switches
def learn(
    *,
    network: str | Callable[..., Any] = "mlp",
    env: Env | VecEnv,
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
    return pposgd_simple.learn(
        env,
        _policy_fn(network, network_kwargs, list(inspect.signature(learn).parameters)),
        timesteps_per_actorbatch=timesteps_per_actorbatch,
        clip_param=clip_param,
        entcoeff=entcoeff,
        optim_epochs=optim_epochs,
        optim_stepsize=optim_stepsize,
        optim_batchsize=optim_batchsize,
        gamma=gamma,
        lam=lam,
        max_timesteps=total_timesteps,
        callback=callback,
        adam_epsilon=adam_epsilon,
        schedule=schedule,
        seed=seed,
        load_path=load_path,
        anneal_clip=anneal_clip,
        count_every_step=count_every_step,
        bootstrap_time_limits=bootstrap_time_limits,
        compile_updates=compile_updates,
    )


def _policy_fn(
    network: str | Callable[..., Any], network_kwargs: dict[str, Any], others: list[str]
) -> Callable[..., Any]:
    if (known := _network_settings(network)) is not None:
        check.refuse_unknown(network_kwargs, known, "the algorithm or of its network", others)
    return functools.partial(network if callable(network) else _NETWORKS[network.lower()][0], **network_kwargs)


def _network_settings(network: str | Callable[..., Any]) -> dict[str, Any] | None:
    """What `network_kwargs` can be, with their defaults; None if anything."""
    return None if callable(network) else _NETWORKS[check.one_of("This algorithm's network", network, _NETWORKS)][1]

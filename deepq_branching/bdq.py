"""Branching DQN with the paper's settings, in the style of Baselines. It is what `run --alg bdq` trains."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

from baselines_repro.common.load_path import with_saved_network
from baselines_repro.common.models import _settings_of, get_network_builder
from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.registry import no_recurrence
from baselines_repro.core.schedules import Schedule
from baselines_repro.deepq.act_wrapper import ActWrapper
from baselines_repro.deepq.deepq import _is_q_func
from baselines_repro.deepq.hooks import Callback
from baselines_repro.deepq.models import QFunc
from deepq_branching.models import mlp_branching
from deepq_branching.training import Training

__all__ = ["learn"]

_PAPERS_NETWORK = {
    "hiddens_common": [512, 256],
    "hiddens_actions": [128],
    "hiddens_value": [128],
    "aggregator": "reduceLocalMean",
    "distributed_single_stream": False,
    "own_state_values": True,
}


@with_saved_network
@originals.switches
def learn(
    *,
    network: str | Callable[..., Any] = "mlp",
    env: Any,
    total_timesteps: float,
    seed: int | None = None,
    num_actions_pad: int = 33,
    lr: Schedule = 1e-4,
    grad_norm_clipping: float | None = 10,
    gamma: float = 0.99,
    double_q: bool = True,
    buffer_size: int = 1_000_000,
    batch_size: int = 64,
    learning_starts: int = 1000,
    train_freq: int = 1,
    target_network_update_freq: int = 1000,
    prioritized_replay: bool = True,
    prioritized_replay_alpha: float = 0.6,
    prioritized_replay_beta0: float = 0.4,
    prioritized_replay_beta_iters: float | None = 2e6,
    prioritized_replay_eps: float = 1e-8,
    independent: bool = False,
    dueling: bool = True,
    losses_version: int = 2,
    target_version: str = "mean",
    loss_type: str = "L2",
    epsilon_greedy: bool = False,
    exploration_fraction: float | None = None,
    exploration_final_eps: float | None = None,
    timesteps_std: float = 1e8,
    initial_std: float = 0.2,
    final_std: float = 0.2,
    eval_freq: int | None = 50,
    n_eval_episodes: int = 30,
    eval_std: float = 0.0,
    final_evaluation: bool = True,
    print_freq: int | None = 10,
    callback: Callback | None = None,
    load_path: Location | None = None,
    num_cpu: int | None = None,
    sample_last_slot: bool = True,
    bootstrap_time_limits: bool = False,
    compile_updates: bool | None = None,
    **network_kwargs: Any,
) -> ActWrapper:
    """Train in the default graph and session, and return the act function with the weights that evaluated best.

    network: "mlp" for `mlp_branching`, whose settings are `network_kwargs`. Another name from `common.models`, or a
        function from observations to features, goes before its trunk. Or a whole Q-function.
    env: with bounded Box actions, which are cut into `num_actions_pad` bins each, or with MultiDiscrete ones.
    total_timesteps: with 0 the model is only built.
    initial_std, final_std, timesteps_std: the Gaussian noise on a Box's actions, in the task's units.
    epsilon_greedy: explore each branch at random instead. Epsilon falls to 0.1 by step 10,000 and to 0.01 by 100,000,
        or else to `exploration_final_eps` over `exploration_fraction` of the run.
    eval_freq: in episodes; None for no evaluation, and so the last weights. With `final_evaluation` the last weights
        are also scored.

    The others are as in `deepq.learn` and `build_train`.
    """
    settings, steps = dict(locals()), int(check.number("total_timesteps", total_timesteps, 0))
    if (known := _network_settings(network)) is not None:
        check.refuse_unknown(network_kwargs, known, "bdq or of its network", inspect.signature(learn).parameters)
    branches = math.prod(as_vec_env(env).action_space.shape or ())
    q_func = _q_function(
        network, network_kwargs, num_action_branches=branches, independent=independent, dueling=dueling
    )
    training = Training(env, q_func, settings, horizon=steps)
    return training.run(steps, steps) if steps else training.act


def _q_function(network: Any, settings: Mapping[str, Any], **fixed: Any) -> QFunc:
    if _is_q_func(network):
        return network
    own = {name: settings.get(name, default) for name, default in originals.defaults(_PAPERS_NETWORK, __name__).items()}
    if network == "mlp":
        return mlp_branching(**own, **fixed)
    others = {name: value for name, value in settings.items() if name not in own}
    features = network if callable(network) else get_network_builder(network)(**others)
    if "nenv" in inspect.signature(features).parameters:
        raise no_recurrence("bdq")
    return mlp_branching(**own, **fixed, features=features)


def _network_settings(network: Any) -> dict[str, Any] | None:
    """What `network_kwargs` can be, with their defaults; None if anything."""
    if _is_q_func(network):
        return {}
    own = {} if network == "mlp" else _settings_of(network)
    return None if own is None else own | _PAPERS_NETWORK

"""Branching DQN with the paper's settings, in the style of Baselines. It is what `run --alg bdq` trains."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

from gymnasium import Env

from baselines_repro.common.load_path import with_saved_network
from baselines_repro.common.models import _settings_of, get_network_builder
from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.algorithms.dqn import branching
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.registry import no_recurrence
from baselines_repro.core.schedules import Schedule
from baselines_repro.core.settings import described_by
from baselines_repro.deepq.act_wrapper import ActWrapper
from baselines_repro.deepq.deepq import _is_q_func
from baselines_repro.deepq.hooks import Callback
from baselines_repro.deepq.models import QFunc
from deepq_branching import evaluation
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
@described_by(branching.Config, evaluation.Config)
@originals.switches
def learn(
    *,
    network: str | Callable[..., Any] = "mlp",
    env: Env | VecEnv,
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

    network: "mlp" stands for `mlp_branching`. Another name from `common.models`, or a function from observations to
        features, goes before its trunk. It may also be a whole Q-function.
    env: Its actions are MultiDiscrete, or a bounded Box.
    total_timesteps: Train for this many steps. With 0 the model is only built.
    seed: This seeds the weights, the exploration, the replay, and an environment that has not been seeded.
    print_freq: The log gets a row every so many episodes, or with None no row.
    callback: `callback(locals, globals)` is called before each step, and ends the run by returning True.
    load_path: Start from this file, which is one of ours or one of Baselines' checkpoints.
    num_cpu: If a session has to be made, it uses at most this many threads.
    hiddens_common: The trunk has ReLU layers of these widths.
    hiddens_actions: Each branch has hidden layers of these widths.
    hiddens_value: The state value has hidden layers of these widths.
    aggregator: A dueling network subtracts this from the advantages. `reduceLocalMean` and `reduceLocalMax` are over
        the branch, `reduceGlobalMean` and `reduceGlobalMax` are bin by bin over the branches, and `naive` is nothing.
    distributed_single_stream: Compute all advantages in one stream, whose outputs are cut into branches.
    own_state_values: Each independent branch uses its own state value. In the original, all used the first one's.
    """
    steps = int(check.nonnegative("total_timesteps", total_timesteps))
    config = branching.Config(
        num_actions_pad=num_actions_pad,
        lr=lr,
        grad_norm_clipping=grad_norm_clipping,
        gamma=gamma,
        double_q=double_q,
        buffer_size=buffer_size,
        batch_size=batch_size,
        learning_starts=learning_starts,
        train_freq=train_freq,
        target_network_update_freq=target_network_update_freq,
        prioritized_replay=prioritized_replay,
        prioritized_replay_alpha=prioritized_replay_alpha,
        prioritized_replay_beta0=prioritized_replay_beta0,
        prioritized_replay_beta_iters=prioritized_replay_beta_iters,
        prioritized_replay_eps=prioritized_replay_eps,
        independent=independent,
        dueling=dueling,
        losses_version=losses_version,
        target_version=target_version,
        loss_type=loss_type,
        epsilon_greedy=epsilon_greedy,
        exploration_fraction=exploration_fraction,
        exploration_final_eps=exploration_final_eps,
        timesteps_std=timesteps_std,
        initial_std=initial_std,
        final_std=final_std,
        sample_last_slot=sample_last_slot,
        bootstrap_time_limits=bootstrap_time_limits,
        compile_updates=compile_updates,
    )
    evaluating = evaluation.Config(
        eval_freq=eval_freq, n_eval_episodes=n_eval_episodes, eval_std=eval_std, final_evaluation=final_evaluation
    )
    if (known := _network_settings(network)) is not None:
        check.refuse_unknown(network_kwargs, known, "bdq or of its network", inspect.signature(learn).parameters)
    branches = math.prod(as_vec_env(env).action_space.shape or ())
    q_func = _q_function(
        network, network_kwargs, num_action_branches=branches, independent=independent, dueling=dueling
    )
    training = Training(
        env,
        q_func,
        config,
        evaluating,
        steps,
        seed=seed,
        num_cpu=num_cpu,
        load_path=load_path,
        print_freq=print_freq,
        callback=callback,
    )
    return training.run(steps, steps) if steps else training.act


def _q_function(network: str | Callable[..., Any], settings: Mapping[str, Any], **fixed: Any) -> QFunc:
    if callable(network) and _is_q_func(network):
        return network
    own = {name: settings.get(name, default) for name, default in originals.defaults(_PAPERS_NETWORK, __name__).items()}
    if network == "mlp":
        return mlp_branching(**own, **fixed)
    others = {name: value for name, value in settings.items() if name not in own}
    features = network if callable(network) else get_network_builder(network)(**others)
    if "nenv" in inspect.signature(features).parameters:
        raise no_recurrence("bdq")
    return mlp_branching(**own, **fixed, features=features)


def _network_settings(network: str | Callable[..., Any]) -> dict[str, Any] | None:
    """What `network_kwargs` can be, with their defaults; None if anything."""
    if _is_q_func(network):
        return {}
    own = {} if network == "mlp" else _settings_of(network)
    return None if own is None else own | _PAPERS_NETWORK

"""Baselines' `ppo2.learn`: its arguments and log keys, translated for the core."""

import functools
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Env

from baselines_repro import logger
from baselines_repro.common.load_path import with_saved_network
from baselines_repro.common.policies import _refuse_unknown_settings, _WholePolicy, build_policy
from baselines_repro.common.policy_model import PolicyModel, attach, overrides_of, train
from baselines_repro.common.runners import _OF_PPO2, _runner_override
from baselines_repro.core import settings as check
from baselines_repro.core.aborting import abort_on_exit
from baselines_repro.core.agents.actor_critic import diverge
from baselines_repro.core.agents.extras import Extras, with_extras
from baselines_repro.core.agents.on_policy import ROLLOUT_STATS
from baselines_repro.core.algorithms import ppo
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import as_vec_env, seed_if_unseeded
from baselines_repro.core.envs.vector.evaluation import EvaluationEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.rollout import Collector
from baselines_repro.core.mpi import Communicator, Ranks
from baselines_repro.core.nests import Nest
from baselines_repro.core.overrides import Override, is_replaced
from baselines_repro.core.runtime.learner import Settings
from baselines_repro.core.runtime.session import building, default_session
from baselines_repro.core.schedules import Schedule
from baselines_repro.core.seeding import RANK_STRIDE, check_seed, set_global_seeds
from baselines_repro.core.settings import described_by
from baselines_repro.core.training.budget import whole_updates
from baselines_repro.core.training.hooks import Every
from baselines_repro.core.training.loop import EnvRunner, Hook, Loop
from baselines_repro.ppo2.model import Model
from baselines_repro.ppo2.runner import Runner

__all__ = ["Model", "Runner", "constfn", "learn", "safemean"]


@abort_on_exit()
@with_saved_network
@described_by(ppo.Config, Extras)
@with_extras
def learn(
    *,
    network: str | Callable[..., Any],
    env: Env | VecEnv,
    total_timesteps: float,
    eval_env: Env | VecEnv | None = None,
    seed: int | None = None,
    nsteps: int = 2048,
    ent_coef: float = 0.0,
    lr: Schedule = 3e-4,
    vf_coef: float = 0.5,
    max_grad_norm: float | None = 0.5,
    gamma: float = 0.99,
    lam: float = 0.95,
    log_interval: int = 10,
    nminibatches: int = 4,
    noptepochs: int = 4,
    cliprange: Schedule = 0.2,
    save_interval: int = 0,
    load_path: Location | None = None,
    model_fn: Callable[..., Any] | None = None,
    update_fn: Callable[[int], object] | None = None,
    init_fn: Callable[[], object] | None = None,
    mpi_rank_weight: float = 1,
    comm: Communicator | None = None,
    cliprange_vf: Schedule | None = None,
    bootstrap_time_limits: bool = False,
    compile_updates: bool | None = None,
    **network_kwargs: Any,
) -> Any:
    """Train with PPO in the default graph and session, and return the Model.

    network: a name from `common.models`, or a function from observations to features. `network_kwargs` are the
        settings of a named one, and of `common.policies.build_policy`.
    env: an environment or a vector of them. `eval_env` is stepped as much, and logged but not learnt from.
    total_timesteps: for each rank, rounded down to whole updates. With 0 the model is only built.
    seed: for the weights, the shuffles, each rank's exploration, and any environment that has not been seeded.
    log_interval: Updates between the log's rows.
    save_interval: Updates between the files that rank 0 saves to `checkpoints/` in the log folder; 0 for none.
    load_path: One of our files, or one of Baselines' checkpoints, to start from.
    model_fn: makes the model in Model's stead. `init_fn()` is called before training, `update_fn(n)` after update n.
    comm: the ranks whose gradients are averaged, by default all.
    mpi_rank_weight: This rank's weight in the average of the gradients.
    """
    extras = Extras.take(network_kwargs)
    if model_fn is not None:
        extras.refuse("a model_fn")
    config = ppo.Config(
        nsteps=nsteps,
        nminibatches=nminibatches,
        noptepochs=noptepochs,
        gamma=gamma,
        lam=lam,
        lr=lr,
        cliprange=cliprange,
        cliprange_vf=cliprange_vf,
        ent_coef=ent_coef,
        vf_coef=vf_coef,
        max_grad_norm=max_grad_norm,
        bootstrap_time_limits=bootstrap_time_limits,
        compile_updates=compile_updates,
        extras=extras,
    )
    _refuse_unknown_settings(network, network_kwargs, inspect.signature(learn).parameters)
    log_interval = check.interval("log_interval", log_interval)
    save_interval = check.interval("save_interval", save_interval, least=0)
    env = as_vec_env(env)
    updates = whole_updates(check.number("total_timesteps", total_timesteps, 0), env.num_envs * config.nsteps)
    minibatch_rows = config.minibatch_rows(env.num_envs, recurrent=False)
    ranks = Ranks.join(comm)
    if len(set(ranks.gather((updates, config.noptepochs, config.nminibatches)))) > 1:
        raise UsageError("All ranks must make the same number of updates, epochs and minibatches, or some would wait.")
    session = default_session(observation_space=env.observation_space)

    with building(session):
        if seed is not None:
            set_global_seeds(seed)
            session.graph.seed = own_seed = check_seed(seed) + RANK_STRIDE * ranks.rank
            seed_if_unseeded(env, own_seed)
        model = (model_fn or (functools.partial(Model, _extras=extras) if extras.chosen else Model))(
            policy=build_policy(env, network, **network_kwargs),
            ob_space=env.observation_space,
            ac_space=env.action_space,
            nbatch_act=env.num_envs,
            nbatch_train=minibatch_rows,
            nsteps=config.nsteps,
            ent_coef=ent_coef,
            vf_coef=vf_coef,
            max_grad_norm=max_grad_norm,
            comm=comm,
            mpi_rank_weight=mpi_rank_weight,
        )
        attach(model, env, load_path)
        if updates == 0:
            return model
    diverge(ranks)
    if init_fn is not None:
        building(session)(init_fn)()

    is_ours = isinstance(model, PolicyModel) and hasattr(model, "_model")  # A model_fn may build everything itself.
    actor_critic, loss = (model.actor_critic, model._model) if is_ours else (None, None)
    runner = _runner_override(
        sys.modules[__name__], _OF_PPO2, env=env, model=model, nsteps=config.nsteps, gamma=gamma, lam=lam
    )
    overrides = overrides_of(model, _train_override(model, loss, config), runner)
    agent = ppo.Agent(config, actor_critic, loss, env, overrides, ranks)
    evaluation = None if eval_env is None else _Evaluation(as_vec_env(eval_env), env, overrides.collector(actor_critic))
    hooks: list[Hook] = [evaluation] if evaluation else []
    if update_fn is not None:
        hooks.append(Every(1, lambda loop, _: building(session)(update_fn)(loop.updates)))
    hooks.append(
        Every(log_interval, lambda loop, stats: _log(loop, stats, evaluation, isinstance(network, _WholePolicy)))
    )
    if save_interval and ranks.rank == 0 and (folder := logger.get_dir()):
        hooks.append(
            Every(save_interval, lambda loop, _: _save(model, Path(folder, "checkpoints", f"{loop.updates:05d}")))
        )
    train(model, agent, updates, hooks)
    return model


def _train_override(model: Any, loss: ppo.Model | None, config: ppo.Config) -> Override:
    if loss is None and config.cliprange_vf is not None:
        raise UsageError("cliprange_vf cannot reach a model_fn's own loss. Leave it out, and clip the values there.")

    def train_minibatch(settings: Settings, *minibatch: Nest) -> dict[str, float]:
        if loss and config.cliprange_vf is not None:  # `train` has no argument for this one.
            model._more_scalars = {loss.learner.settings["cliprange_vf"]: settings["cliprange_vf"]}
        arrays = minibatch[:-1] if minibatch[-1] is None else minibatch
        return dict(zip(model.loss_names, model.train(settings["lr"], settings["cliprange"], *arrays), strict=False))

    def is_needed() -> bool:
        is_as_built = loss and model._train_op is loss.learner.train_op and not model._microbatch_size
        return not is_as_built or is_replaced(model, "train")

    return Override(train_minibatch, is_needed)


class _Evaluation(Hook):
    def __init__(self, env: VecEnv, training_env: VecEnv, collector: Collector) -> None:
        self._seen_as_in_training, self._collector = EvaluationEnv(env, training_env), collector
        with self._seen_as_in_training as env:
            self.env_runner = EnvRunner(env)

    def on_rollout_end(self, loop: Loop) -> None:
        with self._seen_as_in_training:
            self.env_runner.run(self._collector, loop.agent.steps_per_update)


def _log(loop: Loop, stats: Mapping[str, float], evaluation: _Evaluation | None, plain_keys: bool) -> None:
    """Log one update. `plain_keys` omits the `misc/` and `loss/` prefixes, as older Baselines did."""
    misc, loss = ("", "") if plain_keys else ("misc/", "loss/")
    logger.logkvs({(misc if name in ROLLOUT_STATS else loss) + name: value for name, value in stats.items()})
    logger.logkv(f"{misc}serial_timesteps", loop.updates * loop.agent.steps_per_update)
    logger.logkv(f"{misc}nupdates", loop.updates)
    logger.logkv(f"{misc}total_timesteps", loop.updates * loop.batch_size)
    logger.logkv(f"{misc}time_elapsed", loop.elapsed)
    logger.logkv("fps", int(loop.batch_size / loop.update_seconds))
    for prefix, own in {"": loop.env_runner, **({"eval_": evaluation.env_runner} if evaluation else {})}.items():
        logger.logkvs({f"{prefix}eprewmean": own.recent_mean("r"), f"{prefix}eplenmean": own.recent_mean("l")})
    logger.dumpkvs()


def _save(model: Any, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    model.save(str(path))
    logger.info(f"Saved {path}")


def constfn(val: float) -> Callable[[float], float]:
    return lambda _: val


def safemean(xs: Sequence[float]) -> float:
    return float(np.mean(xs)) if len(xs) else float("nan")

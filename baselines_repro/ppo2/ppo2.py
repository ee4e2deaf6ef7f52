"""Baselines' `ppo2.learn`: its arguments and log keys, translated for the core."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from baselines_repro import logger
from baselines_repro.common.load_path import with_saved_network
from baselines_repro.common.policies import _refuse_unknown_settings, _WholePolicy, build_policy
from baselines_repro.common.policy_model import attach, fastest_collector
from baselines_repro.core import settings as check
from baselines_repro.core.aborting import abort_on_exit
from baselines_repro.core.agents.actor_critic import diverge
from baselines_repro.core.agents.actor_learner import ROLLOUT_STATS
from baselines_repro.core.agents.extras import Extras, with_extras
from baselines_repro.core.algorithms import ppo
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.dummy import as_vec_env, seed_if_unseeded
from baselines_repro.core.envs.vector.evaluation import EvaluationEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.rollout import Collector
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.overrides import Override, is_replaced
from baselines_repro.core.runtime.learner import Batch, Settings, TrainEpochs, one_by_one
from baselines_repro.core.runtime.session import building, default_session
from baselines_repro.core.schedules import Schedule
from baselines_repro.core.seeding import RANK_STRIDE, check_seed, set_global_seeds
from baselines_repro.core.spaces import as_gymnasium, space_nest
from baselines_repro.core.training.budget import whole_updates
from baselines_repro.core.training.hooks import AnnouncePlan, Every
from baselines_repro.core.training.loop import EnvRunner, Hook, Loop
from baselines_repro.ppo2.model import Model
from baselines_repro.ppo2.runner import Runner

__all__ = ["Model", "Runner", "constfn", "learn", "safemean"]


@abort_on_exit()
@with_saved_network
@with_extras
def learn(
    *,
    network: str | Callable[..., Any],
    env: Any,
    total_timesteps: float,
    eval_env: Any = None,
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
    comm: Any = None,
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
    nsteps: steps of each environment per update, which makes `noptepochs` passes in `nminibatches` minibatches.
    lr, cliprange, cliprange_vf: numbers, or functions of the share of the run that remains. `cliprange_vf` limits a
        value's change: None for `cliprange`, as in Baselines, and negative for no limit.
    log_interval, save_interval: in updates. Rank 0 saves to `checkpoints/` in the log folder; 0 for never.
    load_path: one of our files, or one of Baselines' checkpoints, to start from.
    model_fn: makes the model in Model's stead. `init_fn()` is called before training, `update_fn(n)` after update n.
    comm, mpi_rank_weight: the ranks whose gradients are averaged (by default all), and this one's weight.
    bootstrap_time_limits: value an episode that is cut short by its last observation. Baselines took it as over.
    compile_updates: whether to compile the updates with XLA. By default, if the run is long enough to repay it.
    normalize_values, clip_value_targets, freeze_values_after: see docs/normalizing.md.
    update_period, warm_up_steps: see docs/rollouts.md.
    num_virtual_goals and its settings: see docs/hindsight.md.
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
    log_interval = check.count("log_interval", log_interval)
    save_interval = check.count("save_interval", save_interval, least=0)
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
    env_runner = EnvRunner(env)
    if init_fn is not None:
        building(session)(init_fn)()

    train_epochs, method = _way_to_train(model, config, env, minibatch_rows, updates)
    parts: list[Any] = [getattr(model, name, None) for name in ("_core", "_scorer")]  # A model_fn's may lack them.
    agent = ppo.Agent(config, env, fastest_collector(model), train_epochs, ranks, parts[0], parts[1], model.loss_names)
    agent.prepare(updates)
    evaluation = None if eval_env is None else _Evaluation(as_vec_env(eval_env), env, fastest_collector(model))
    hooks: list[Hook] = [AnnouncePlan(f"Updates are {method}."), *filter(None, [evaluation])]
    if update_fn is not None:
        hooks.append(Every(1, lambda loop, _: building(session)(update_fn)(loop.updates)))
    hooks.append(
        Every(log_interval, lambda loop, stats: _log(loop, stats, evaluation, isinstance(network, _WholePolicy)))
    )
    if save_interval and ranks.rank == 0 and (folder := logger.get_dir()):
        hooks.append(
            Every(save_interval, lambda loop, _: _save(model, Path(folder, "checkpoints", f"{loop.updates:05d}")))
        )
    Loop(env_runner, agent, updates, hooks, getattr(model, "save", None)).run()
    return model


def _way_to_train(
    model: Any, config: ppo.Config, env: Any, minibatch_rows: int, updates: int
) -> tuple[TrainEpochs, str]:
    learner = getattr(model, "_learner", None)
    if learner is None and config.cliprange_vf is not None:
        raise UsageError("cliprange_vf cannot reach a model_fn's own loss. Leave it out, and clip the values there.")
    like = space_nest(as_gymnasium(env.observation_space))

    def train(minibatch: Batch, settings: Settings) -> Any:
        config.extras.refuse("a train method of your own", only="num_virtual_goals")
        if learner and config.cliprange_vf is not None:  # `train` has no argument for this one.
            model._more_scalars = {learner.settings["cliprange_vf"]: settings["cliprange_vf"]}
        *arrays, states = ppo.arrays_in_order(minibatch, like)
        return model.train(settings["lr"], settings["cliprange"], *arrays, *([] if states is None else [states]))

    def is_overridden() -> bool:
        return (
            not learner
            or bool(model._microbatch_size)
            or model._train_op is not learner.train_op
            or is_replaced(model, "train")
        )

    own = Override(one_by_one(train), is_overridden)
    if own:
        return own.call, "stepwise, through the model's own train"
    assert learner
    fast, method = learner.plan(
        minibatch_rows, updates * config.noptepochs * config.nminibatches, config.compile_updates
    )
    return lambda *arguments: (own or fast)(*arguments), method


class _Evaluation(Hook):
    def __init__(self, env: Any, training_env: Any, collector: Collector) -> None:
        self._seen_as_in_training, self._collector = EvaluationEnv(env, training_env), collector
        with self._seen_as_in_training as env:
            self.env_runner = EnvRunner(env)

    def on_rollout_end(self, loop: Loop) -> None:
        with self._seen_as_in_training:
            self.env_runner.run(self._collector, loop.agent.steps_per_update)


def _log(loop: Loop, stats: Mapping[str, float], evaluation: _Evaluation | None, plain_keys: bool) -> None:
    """The earlier form of `learn` had `plain_keys`."""
    misc, loss = ("", "") if plain_keys else ("misc/", "loss/")
    logger.logkvs({(misc if name in ROLLOUT_STATS else loss) + name: value for name, value in stats.items()})
    logger.logkv(f"{misc}serial_timesteps", loop.updates * loop.agent.steps_per_update)
    logger.logkv(f"{misc}nupdates", loop.updates)
    logger.logkv(f"{misc}total_timesteps", loop.updates * loop.batch_size)
    logger.logkv(f"{misc}time_elapsed", loop.elapsed)
    logger.logkv("fps", int(loop.batch_size / loop.update_seconds))
    for prefix, env_runner in {"": loop.env_runner, **({"eval_": evaluation.env_runner} if evaluation else {})}.items():
        logger.logkvs(
            {f"{prefix}eprewmean": env_runner.recent_mean("r"), f"{prefix}eplenmean": env_runner.recent_mean("l")}
        )
    logger.dumpkvs()


def _save(model: Any, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    model.save(str(path))
    logger.info(f"Saved {path}")


def constfn(val: float) -> Callable[[float], float]:
    return lambda _: val


def safemean(xs: Sequence[float]) -> float:
    return float(np.mean(xs)) if len(xs) else float("nan")

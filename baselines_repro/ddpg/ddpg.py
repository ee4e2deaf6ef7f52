"""Baselines' `ddpg.learn`: its arguments, translated for the core."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Env, spaces
from numpy.typing import ArrayLike

from baselines_repro import logger
from baselines_repro.common.load_path import with_saved_network
from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.acting.noise import parse_noise
from baselines_repro.core.agents import off_policy
from baselines_repro.core.agents.continuous import action_box
from baselines_repro.core.agents.starting import begin_run, check_env
from baselines_repro.core.algorithms import ddpg
from baselines_repro.core.algorithms.ddpg.epochs import Epochs
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest
from baselines_repro.core.overrides import Override, is_replaced
from baselines_repro.core.runtime.session import building
from baselines_repro.core.runtime.weights import free_scope, variables_under
from baselines_repro.core.schedules import Schedule
from baselines_repro.core.settings import described_by
from baselines_repro.core.spaces import as_gymnasium, short_name
from baselines_repro.core.training.budget import whole_updates
from baselines_repro.core.training.hooks import AnnouncePlan
from baselines_repro.core.training.loop import EnvRunner, Loop
from baselines_repro.ddpg.memory import Memory, _as_batch
from baselines_repro.ddpg.model import Model
from baselines_repro.ddpg.models import Actor, Critic, Network
from baselines_repro.ddpg.models import _settings_of as _network_settings

__all__ = ["learn"]

_DEFAULT_EPOCHS = 500
_RENAMED = {"nb_rollout_steps": "train_freq", "nb_train_steps": "gradient_steps"}


class _Memory(off_policy.Memory):
    def __init__(self, model: Model) -> None:
        super().__init__(model.memory)
        self._model = model

    def add(
        self, before: Nest, action: ArrayLike, reward: float, after: Nest, done: float, info: dict[str, Any]
    ) -> None:
        if is_replaced(self._model, "store_transition"):
            self._model.store_transition(*(np.array([part]) for part in (before, action, reward, after, done)))
        else:
            self.buffer.append(before, action, reward * self._model.reward_scale, after, done)

    def sample(self, batch_size: int, **settings: Any) -> tuple:
        return _as_batch(self.buffer.sample(batch_size))


@with_saved_network
@described_by(ddpg.Config, ddpg.ModelConfig, **_RENAMED)
@originals.switches
def learn(
    network: Network,
    env: Env | VecEnv,
    seed: int | None = None,
    total_timesteps: float | None = None,
    nb_epochs: int | None = None,
    nb_epoch_cycles: int = 20,
    nb_rollout_steps: int = 100,
    reward_scale: float = 1.0,
    render: bool = False,
    render_eval: bool = False,
    noise_type: str | None = "adaptive-param_0.2",
    normalize_returns: bool = False,
    normalize_observations: bool = True,
    critic_l2_reg: float = 1e-2,
    actor_lr: Schedule = 1e-4,
    critic_lr: Schedule = 1e-3,
    popart: bool = False,
    gamma: float = 0.99,
    clip_norm: float | None = None,
    nb_train_steps: int = 50,
    nb_eval_steps: int = 100,
    batch_size: int = 64,
    tau: float = 0.01,
    eval_env: Env | VecEnv | None = None,
    param_noise_adaption_interval: int = 50,
    *,
    load_path: Location | None = None,
    buffer_size: int = 1_000_000,
    sample_newest: bool = True,
    noise_for_each_env: bool = True,
    step_in_task_units: bool = True,
    count_every_step: bool = True,
    bootstrap_time_limits: bool = False,
    compile_updates: bool | None = None,
    **network_kwargs: Any,
) -> Model:
    """Train with DDPG in the default graph and session, and return the Model. Under MPI, all ranks train it together.

    network: This is "mlp", or a dense network of your own. `network_kwargs` are its settings.
    total_timesteps: Each rank takes this many steps, rounded down to whole epochs. With 0 the model is only built.
    nb_epochs: The budget in epochs, in place of `total_timesteps`. With neither, it is 500 epochs.
    nb_epoch_cycles: An epoch, after which a row is logged, has this many rounds of training.
    nb_eval_steps: Any `eval_env` takes this many steps after each round of training.
    render: Show the episodes of training.
    render_eval: Show the episodes of `eval_env`.
    noise_type: This is "adaptive-param_0.2" on the weights, "normal_0.1" or "ou_0.2" on the actions, one of each with
        a comma between, or "none". The number is the deviation, for actions from -1 to 1.
    load_path: Training starts from this file, which `model.save` or `tf_util.save_variables` wrote.
    sample_newest: Let replay draw the newest two steps, which Baselines left out.
    noise_for_each_env: Draw action noise for each environment. Baselines gave them all the same.
    step_in_task_units: Have `model.step` give actions as the task takes them. Baselines' gave them from -1 to 1.
    count_every_step: Count the steps of all environments towards `total_timesteps`. Baselines counted only one.
    """
    config = ddpg.Config(
        buffer_size=buffer_size,
        batch_size=batch_size,
        train_freq=check.count("nb_rollout_steps", nb_rollout_steps),
        gradient_steps=check.count("nb_train_steps", nb_train_steps, least=0),
        actor_lr=check.schedule("actor_lr", actor_lr),
        critic_lr=critic_lr,
        param_noise_adaption_interval=param_noise_adaption_interval,
        waits_for_a_batch=False,
        whole_rounds=True,
        bootstrap_time_limits=bootstrap_time_limits,
        compile_updates=compile_updates,
    )
    cycles = check.count("nb_epoch_cycles", nb_epoch_cycles)
    if (known := _network_settings(network)) is not None:
        check.refuse_unknown(network_kwargs, known, "ddpg or of its network", inspect.signature(learn).parameters)
    venv = as_vec_env(env)
    check_env(venv, "ddpg")
    counted_envs = venv.num_envs if check.switch("count_every_step", count_every_step) else 1
    epochs = _epochs(total_timesteps, nb_epochs, cycles * config.train_freq * counted_envs)
    if not isinstance(space := as_gymnasium(venv.observation_space), spaces.Box):
        raise UsageError(f"ddpg needs Box observations, not {short_name(space)}. Flatten them, or use --alg td3.")
    width = action_box(venv).low.size
    shape = (venv.num_envs, width) if check.switch("noise_for_each_env", noise_for_each_env) else (width,)
    noises = _noises(noise_type, shape)

    session = begin_run(venv, seed)
    with building(session):
        # The first model in a graph keeps the original's names.
        is_taken = any(map(variables_under, ("actor", "critic", "obs_rms", "ret_rms")))
        with tf.variable_scope(free_scope("ddpg") if is_taken else tf.get_variable_scope()):
            model = Model(
                Actor(width, network=network, **network_kwargs),
                Critic(network=network, **network_kwargs),
                Memory(config.buffer_size, action_box(venv).shape, space.shape, sample_newest=sample_newest),
                venv,
                check.switch("step_in_task_units", step_in_task_units),
                gamma=gamma,
                tau=tau,
                normalize_returns=normalize_returns,
                enable_popart=popart,
                normalize_observations=normalize_observations,
                batch_size=batch_size,
                critic_l2_reg=critic_l2_reg,
                actor_lr=actor_lr,
                critic_lr=critic_lr,
                clip_norm=clip_norm,
                reward_scale=reward_scale,
                **noises,
            )
    model.initialize(session)
    if load_path is not None:
        model.load(load_path)
    evaluation = {"eval_env": eval_env, "nb_eval_steps": nb_eval_steps, "render": render, "render_eval": render_eval}
    _train(model, venv, config, epochs, cycles, **evaluation)
    return model


def _train(model: Model, venv: VecEnv, config: ddpg.Config, epochs: int, cycles: int, **evaluation: Any) -> None:
    if epochs:
        agent = ddpg.Agent(config, venv, _Memory(model), model._explorer, model._weights, _overrides(model))
        log = Epochs(agent, venv, cycles, **evaluation)
        plan = AnnouncePlan(f"Training steps are {agent.plan(epochs * cycles * config.train_freq)}.")
        Loop(EnvRunner(venv), agent, epochs * cycles, [plan, log], model.save).run()


def _overrides(model: Model) -> ddpg.Overrides:
    def train(step: int, actor_lr: float, critic_lr: float, with_actor: bool) -> dict[str, float]:
        model.actor_lr, model.critic_lr = actor_lr, critic_lr
        losses = model.train()
        model.update_target_net()
        return dict(zip(("critic_loss", "actor_loss"), map(float, losses or ()), strict=False))

    def act(observations: np.ndarray) -> np.ndarray:
        stretches, model.step_in_task_units = model.step_in_task_units, False
        try:
            return model.step(observations, apply_noise=True, compute_Q=True)[0]
        finally:
            model.step_in_task_units = stretches

    def through(call: Callable[..., Any], *methods: str) -> Override:
        return Override(call, lambda: is_replaced(model, *methods))

    return ddpg.Overrides(
        train=through(train, "train", "update_target_net"),
        act=through(act, "step"),
        adapt_noise=through(lambda: model.adapt_param_noise(), "adapt_param_noise"),
        reset_noise=through(lambda: model.reset(), "reset"),
        store=through(model.store_transition, "store_transition"),
    )


def _epochs(total_timesteps: float | None, nb_epochs: int | None, steps_in_one: int) -> int:
    if total_timesteps is None:
        return _DEFAULT_EPOCHS if nb_epochs is None else check.count("nb_epochs", nb_epochs, least=0)
    if nb_epochs is not None:
        raise UsageError("Give the length as total_timesteps or as nb_epochs, not both. For run, use --num_timesteps.")
    steps = check.number("total_timesteps", total_timesteps, 0)
    epochs = whole_updates(steps, steps_in_one, "--nb_epoch_cycles x --nb_rollout_steps x --num_env")
    if steps and not epochs:
        logger.warn(
            f"{total_timesteps:g} steps are less than one epoch, so nothing is learnt. Give {steps_in_one} or more, "
            "or lower nb_epoch_cycles or nb_rollout_steps."
        )
    return epochs


def _noises(noise_type: str | None, shape: tuple[int, ...]) -> dict[str, Any]:
    try:
        noises = [parse_noise(part, shape) for part in str(noise_type).split(",") if part.strip().lower() != "none"]
    except ValueError as error:
        raise UsageError(
            f"noise_type is none, or such as adaptive-param_0.2, normal_0.1 or ou_0.2, not {noise_type!r}."
        ) from error
    by_role = {"action_noise" if callable(noise) else "param_noise": noise for noise in noises}
    if len(by_role) < len(noises):
        raise UsageError(f"noise_type may have one noise on the weights and one on the actions, not {noise_type!r}.")
    return by_role

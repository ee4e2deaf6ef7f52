"""DDPG before October 2018: `training.train`, its networks, and an agent for one environment."""

from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core.agents.starting import begin_run, check_env
from baselines_repro.core.algorithms.ddpg.agent import Config
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.networks import layers
from baselines_repro.core.runtime.session import building
from baselines_repro.ddpg import ddpg, ddpg_learner, models
from baselines_repro.ddpg.model import Model
from baselines_repro.legacy.openai import forms


def _hidden(x: Tensor, index: int, layer_norm: bool) -> Tensor:
    x = layers.glorot_dense(x, layers.numbered("dense", index), 64, layers.LAYERS_NAMES)
    return tf.nn.relu(layers.layer_normalization(x, layers.numbered("LayerNorm", index)) if layer_norm else x)


def _earlier_layer_norm(args: tuple, settings: dict[str, Any]) -> bool | None:
    """The earlier classes took `layer_norm` and no network. None for a call of the later ones."""
    return None if args or "layer_norm" not in settings or len(settings) > 1 else bool(settings["layer_norm"])


class Actor(models.Actor):
    @forms.standing_for(models.Actor.__init__)
    def __init__(self, nb_actions: int, name: str = "actor", *args: Any, **settings: Any) -> None:
        super().__init__(nb_actions, name, *args, **settings)
        self.layer_norm = norm = _earlier_layer_norm(args, settings)
        if norm is not None:
            self.network_builder = lambda obs: _hidden(_hidden(layers.flatten(obs), 0, norm), 1, norm)

    def __call__(self, obs: Tensor, reuse: bool = False) -> Tensor:
        if self.layer_norm is None:
            return super().__call__(obs, reuse)
        return tf.tanh(self._head(obs, "dense_2", self.nb_actions))


class Critic(models.Critic):
    """In the earlier one, the action joins after the first layer."""

    @forms.standing_for(models.Critic.__init__)
    def __init__(self, name: str = "critic", *args: Any, **settings: Any) -> None:
        super().__init__(name, *args, **settings)
        self.layer_norm = norm = _earlier_layer_norm(args, settings)
        if norm is not None:
            self.network_builder = lambda both: _hidden(tf.concat([_hidden(both[0], 0, norm), both[1]], 1), 1, norm)

    def __call__(self, obs: Tensor, action: Tensor, reuse: bool = False) -> Tensor:
        if self.layer_norm is None:
            return super().__call__(obs, action, reuse)
        return self._head([layers.flatten(obs), layers.flatten(action)], "output", 1)  # type: ignore[arg-type]


class DDPG(ddpg_learner.DDPG):
    _decaying_names = ("/w:0", "/kernel:0")

    def pi(self, obs: Any, apply_noise: bool = True, compute_Q: bool = True) -> tuple[np.ndarray, Any]:
        """The action for one observation, and its Q."""
        actions, values, _, _ = self.step(obs, apply_noise, compute_Q)
        return actions[0], values

    def store_transition(self, obs0: Any, action: Any, reward: Any, obs1: Any, terminal1: Any) -> None:
        """One step, or a step of each environment in a batch."""
        step = obs0, action, reward, obs1, terminal1
        super().store_transition(*(step if np.ndim(terminal1) else [np.asarray(part)[None] for part in step]))


class _Model(Model, DDPG):
    pass


def train(
    env: Any,
    nb_epochs: int,
    nb_epoch_cycles: int,
    render_eval: bool,
    reward_scale: float,
    render: bool,
    param_noise: Any,
    actor: models.Actor,
    critic: models.Critic,
    normalize_returns: bool,
    normalize_observations: bool,
    critic_l2_reg: float,
    actor_lr: float,
    critic_lr: float,
    action_noise: Any,
    popart: bool,
    gamma: float,
    clip_norm: float | None,
    nb_train_steps: int,
    nb_rollout_steps: int,
    nb_eval_steps: int,
    batch_size: int,
    memory: Any,
    tau: float = 0.01,
    eval_env: Any = None,
    param_noise_adaption_interval: int = 50,
) -> Model:
    """`ddpg.learn` with the networks, the memory and the noises given as objects."""
    config = Config(
        buffer_size=memory.limit,
        train_freq=nb_rollout_steps,
        gradient_steps=nb_train_steps,
        param_noise_adaption_interval=param_noise_adaption_interval,
        waits_for_a_batch=False,
        whole_rounds=True,
        batch_size=batch_size,
        actor_lr=actor_lr,
        critic_lr=critic_lr,
        reward_scale=reward_scale,
    )
    check_env(venv := as_vec_env(env), "ddpg")
    with building(session := begin_run(venv, None)):
        model = _Model(
            *(actor, critic, memory, venv, False),
            batch_size=batch_size,
            actor_lr=actor_lr,
            critic_lr=critic_lr,
            reward_scale=reward_scale,
            gamma=gamma,
            tau=tau,
            normalize_returns=normalize_returns,
            normalize_observations=normalize_observations,
            enable_popart=popart,
            critic_l2_reg=critic_l2_reg,
            clip_norm=clip_norm,
            action_noise=action_noise,
            param_noise=param_noise,
        )
    model.initialize(session)
    evaluation = {"eval_env": eval_env, "nb_eval_steps": nb_eval_steps, "render": render, "render_eval": render_eval}
    ddpg._train(model, venv, config, nb_epochs, nb_epoch_cycles, **evaluation)
    return model

"""Baselines' `deepq.experiments`."""

import itertools
from contextlib import closing
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro import deepq, logger
from baselines_repro.common import tf_util
from baselines_repro.common.atari_wrappers import make_atari
from baselines_repro.common.schedules import LinearSchedule
from baselines_repro.core.networks import q_values
from baselines_repro.legacy.examples import flags, shared
from baselines_repro.legacy.gym.registration import make

CONVOLUTIONS = [(32, 8, 4), (64, 4, 2), (64, 3, 1)]
_PONG = "PongNoFrameskip-v4"
_NETWORKS: dict[str, shared.Settings] = {
    "cartpole": {"network": "mlp"},
    "mountaincar": {"network": "mlp", "num_layers": 1, "num_hidden": 64},
    "pong": {"network": "conv_only", "convs": CONVOLUTIONS, "hiddens": [256], "dueling": True},
}


def _train(name: str, env: Any, **settings: Any) -> None:
    flags.parse({})
    with closing(env):
        act = deepq.learn(env, **_NETWORKS[name], **settings)
    print(f"Saving model to {name}_model.pkl")
    act.save(f"{name}_model.pkl")


def _enjoy(name: str, env: Any) -> None:
    flags.parse({})
    act = deepq.learn(env, **_NETWORKS[name], total_timesteps=0, load_path=f"{name}_model.pkl")
    shared.enjoy(env, lambda observation: act(np.array(observation)[None])[0])


def is_solved(lcl: dict[str, Any], _glb: object) -> bool:
    """CartPole's callback, which ends the training."""
    return lcl["t"] > 100 and sum(lcl["episode_rewards"][-101:-1]) >= 100 * 199


def train_cartpole() -> None:
    own = {"lr": 1e-3, "total_timesteps": 100_000, "print_freq": 10, "callback": is_solved}
    _train("cartpole", make("CartPole-v0"), **own, **shared.DQN_CARTPOLE)


def train_mountaincar() -> None:
    _train(
        "mountaincar", make("MountainCar-v0"), lr=1e-3, total_timesteps=100_000, print_freq=10, **shared.DQN_MOUNTAINCAR
    )


def train_pong() -> None:
    _train("pong", shared.one_game(_PONG, None, "", frame_stack=True), lr=1e-4, total_timesteps=1e7, **shared.DQN_ATARI)


def enjoy_cartpole() -> None:
    _enjoy("cartpole", make("CartPole-v0"))


def enjoy_mountaincar() -> None:
    _enjoy("mountaincar", make("MountainCar-v0"))


def enjoy_pong() -> None:
    """Unlike the original, it skips frames as the training did."""
    _enjoy("pong", deepq.wrap_atari_dqn(make_atari(_PONG)))


def run_atari() -> None:
    saving = {"checkpoint_freq": (10_000, "the steps between checkpoints"), "checkpoint_path": (str, "their folder")}
    given = vars(flags.parse(shared.DQN_FLAGS | saving))
    q_func = deepq.models.cnn_to_mlp(CONVOLUTIONS, [256], bool(given.pop("dueling")))
    given.update(total_timesteps=given.pop("num_timesteps"), prioritized_replay=bool(given.pop("prioritized")))
    with closing(shared.one_game(given.pop("env"), given.pop("seed"), "", frame_stack=True)) as env:
        deepq.learn(env, q_func, lr=1e-4, **given, **shared.DQN_ATARI)


def cartpole_model(inpt: Any, num_actions: int, scope: str, reuse: bool = False) -> Any:
    with tf.variable_scope(scope, reuse=reuse):
        return q_values.stream(inpt, [64], num_actions, False, tf.tanh)


def custom_cartpole() -> None:
    """A loop of its own on `build_train`, which goes on for ever, and shows the task while that is solved."""
    flags.parse({})
    env, replay, exploration = make("CartPole-v0"), deepq.ReplayBuffer(50_000), LinearSchedule(10_000, 0.02)
    act, train, update_target, _ = deepq.build_train(
        lambda name: deepq.ObservationInput(env.observation_space, name),
        cartpole_model,
        env.action_space.n,
        learning_rate=5e-4,
    )
    tf_util.initialize()
    update_target()
    observation, scores, mean = env.reset(), [0.0], 0.0
    for step in itertools.count():
        action = act(observation[None], update_eps=exploration.value(step))[0]
        after, reward, done, _ = env.step(action)
        replay.add(observation, action, reward, after, float(done))
        observation, scores[-1] = env.reset() if done else after, scores[-1] + reward
        if done:
            mean = float(np.mean(scores[-100:]))
            scores.append(0.0)
        if mean >= 200:
            env.render()
        elif step > 1000:
            train(*replay.sample(32), np.ones(32))
            if step % 1000 == 0:
                update_target()
        if done and len(scores) % 10 == 0:
            logger.logkvs({"steps": step, "episodes": len(scores), "mean episode reward": round(mean, 1)})
            logger.logkv("% time spent exploring", int(100 * exploration.value(step)))
            logger.dumpkvs()

"""DQN on CartPole with a network, an optimiser and a loop of one's own: `python custom_dqn_loop.py [FILE]`."""

import itertools
import sys
from typing import Any

import gymnasium
import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro import deepq
from baselines_repro.a2c.utils import fc
from baselines_repro.common import set_global_seeds, tf_util

MOST_STEPS, LEARNING_STARTS, BATCH_SIZE, SOLVED = 60_000, 1000, 32, 195


def q_func(observations: tf.Tensor, num_actions: int, scope: str, reuse: bool = False) -> tf.Tensor:
    with tf.variable_scope(scope, reuse=reuse):
        return fc(tf.tanh(fc(observations, "hidden", 64)), "values", num_actions)


def main(path: str = "cartpole_act.zip") -> None:
    env: Any = gymnasium.make("CartPole-v1", max_episode_steps=200)
    with tf_util.make_session(8):
        set_global_seeds(0)
        act, train, update_target, _ = deepq.build_train(
            make_obs_ph=lambda name: deepq.ObservationInput(env.observation_space, name),
            q_func=q_func,
            num_actions=env.action_space.n,
            optimizer=tf.train.AdamOptimizer(1e-3),
            gamma=0.99,
        )
        replay, exploration = deepq.ReplayBuffer(50_000), deepq.LinearSchedule(5000, final_p=0.02)
        tf_util.initialize()
        update_target()

        returns, (observation, _) = [0.0], env.reset(seed=0)
        for t in itertools.count():
            action = act(observation[None], update_eps=exploration.value(t))[0]
            following, reward, terminated, truncated, _ = env.step(action)
            replay.add(observation, action, reward, following, float(terminated))
            observation, returns[-1] = following, returns[-1] + reward
            if terminated or truncated:
                if np.mean(returns[-10:]) > SOLVED or t > MOST_STEPS:
                    break
                returns.append(0.0)
                observation, _ = env.reset()
            if t > LEARNING_STARTS:
                train(*replay.sample(BATCH_SIZE), np.ones(BATCH_SIZE))
            if t % 250 == 0:
                update_target()
        act.save(path)
    print(f"After {t} steps, the last ten episodes averaged {np.mean(returns[-10:])}. Saved {path}")


if __name__ == "__main__":
    main(*sys.argv[1:])

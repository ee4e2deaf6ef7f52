"""A training loop of one's own around deepq.build_train, as written in 2017."""

import baselines.common.tf_util as U
import gym
import numpy as np
import tensorflow as tf
import tensorflow.contrib.layers as layers
from baselines import deepq, logger
from baselines.common.schedules import LinearSchedule
from baselines.deepq.replay_buffer import ReplayBuffer


def q_network(observations, num_actions, scope, reuse=False):
    with tf.variable_scope(scope, reuse=reuse):
        hidden = layers.fully_connected(observations, num_outputs=32, activation_fn=None)
        hidden = tf.nn.relu(layers.layer_norm(hidden, center=True, scale=True))
        return layers.fully_connected(hidden, num_outputs=num_actions, activation_fn=None)


if __name__ == "__main__":
    with U.make_session(1) as sess:
        env = gym.make("CartPole-v0")
        env.seed(0)
        tf.set_random_seed(0)
        act, train, update_target, debug = deepq.build_train(
            make_obs_ph=lambda name: U.BatchInput(env.observation_space.shape, name=name),
            q_func=q_network,
            num_actions=env.action_space.n,
            optimizer=tf.train.AdamOptimizer(learning_rate=1e-2),
            gamma=0.9,
        )
        memory = ReplayBuffer(1000)
        epsilon = LinearSchedule(schedule_timesteps=200, initial_p=1.0, final_p=0.1)
        U.initialize()
        update_target()

        obs = env.reset()
        for t in range(400):
            action = act(np.array(obs)[None], update_eps=epsilon.value(t))[0]
            next_obs, reward, done, _ = env.step(action)
            memory.add(obs, action, reward, next_obs, np.float(done))
            obs = env.reset() if done else next_obs
            if t > 50:
                batch = memory.sample(32)
                train(*batch, np.ones_like(batch[2]))
            if t % 50 == 0:
                update_target()

        tf.train.Saver().save(sess, "./model")
        logger.record_tabular("upright value", np.asscalar(debug["q_values"](np.zeros((1, 4))).max(axis=1)))
        logger.dump_tabular()

"""PPO1 with a policy class of one's own, for mpirun, as written in 2018."""

import gym
import numpy as np
import tensorflow as tf
from baselines import bench, logger
from baselines.common import set_global_seeds
from baselines.common import tf_util as U
from baselines.common.distributions import make_pdtype
from baselines.common.mpi_running_mean_std import RunningMeanStd
from baselines.ppo1 import pposgd_simple
from mpi4py import MPI


class SharedTrunkPolicy:
    recurrent = False

    def __init__(self, name, ob_space, ac_space):
        with tf.variable_scope(name):
            self.scope = tf.get_variable_scope().name
            self.pdtype = make_pdtype(ac_space)
            ob = U.get_placeholder(name="ob", dtype=tf.float32, shape=[None, *ob_space.shape])
            with tf.variable_scope("obfilter"):
                self.ob_rms = RunningMeanStd(shape=ob_space.shape)
            x = tf.clip_by_value((ob - self.ob_rms.mean) / self.ob_rms.std, -5.0, 5.0)
            width = 4 * x.get_shape()[1].value
            x = tf.nn.tanh(tf.layers.dense(x, width, name="trunk", kernel_initializer=U.normc_initializer(1.0)))
            self.vpred = U.dense(x, 1, "value", weight_init=U.normc_initializer(1.0))[:, 0]
            mean = tf.layers.dense(x, ac_space.shape[0], name="mean", kernel_initializer=U.normc_initializer(0.01))
            logstd = tf.get_variable("logstd", [1, ac_space.shape[0]], initializer=tf.zeros_initializer())
            self.pd = self.pdtype.pdfromflat(tf.concat([mean, mean * 0.0 + logstd], axis=1))
            stochastic = tf.placeholder(dtype=tf.bool, shape=())
            self._act = U.function(
                [stochastic, ob], [U.switch(stochastic, self.pd.sample(), self.pd.mode()), self.vpred]
            )

    def act(self, stochastic, ob):
        action, value = self._act(stochastic, ob[None])
        return action[0], value[0]

    def get_variables(self):
        return tf.get_collection(tf.GraphKeys.GLOBAL_VARIABLES, self.scope)

    def get_trainable_variables(self):
        return tf.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES, self.scope)

    def get_initial_state(self):
        return []


if __name__ == "__main__":
    rank = MPI.COMM_WORLD.Get_rank()
    U.single_threaded_session().__enter__()
    logger.configure("log", format_strs=["csv"] if rank == 0 else [])
    set_global_seeds(1000 * rank)
    env = bench.Monitor(gym.make("Pendulum-v0"), f"log/{rank}")
    env.seed(1000 * rank)
    pi = pposgd_simple.learn(
        env,
        SharedTrunkPolicy,
        max_timesteps=800,
        timesteps_per_actorbatch=200,
        clip_param=0.2,
        entcoeff=0.0,
        optim_epochs=2,
        optim_stepsize=1e-3,
        optim_batchsize=50,
        gamma=0.99,
        lam=0.95,
        schedule="constant",
    )
    env.close()
    np.savez(f"rank{rank}", **{variable.op.name: variable.eval() for variable in pi.get_trainable_variables()})

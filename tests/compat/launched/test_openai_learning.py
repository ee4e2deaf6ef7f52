"""Baselines' earlier interfaces, and what its own tests did, in the idiom of their time."""

from pathlib import Path

import gym
import joblib
import numpy as np
import pytest
import tensorflow as tf
from baselines import logger
from baselines.a2c import a2c
from baselines.a2c.utils import batch_to_seq, fc, lstm, sample, seq_to_batch
from baselines.acer import acer_simple
from baselines.acktr import acktr_disc
from baselines.common import distributions
from baselines.common import tf_util as U
from baselines.common.tests.envs.identity_env import DiscreteIdentityEnv
from baselines.common.tests.util import simple_test
from baselines.common.vec_env.dummy_vec_env import DummyVecEnv
from baselines.ppo2 import policies, ppo2
from baselines.run import get_learn_function

PPO = {"nsteps": 16, "nminibatches": 1, "noptepochs": 1, "ent_coef": 0.0, "lr": lambda f: 1e-2 * f, "log_interval": 1}


@pytest.fixture(autouse=True)
def session():
    logger.configure("log", ["csv"])
    with tf.Graph().as_default(), U.make_session(num_cpu=1) as session:
        tf.set_random_seed(0)
        np.random.seed(0)
        yield session


def seeded(name):
    env = gym.make(name)
    env.seed(0)
    return env


def batch_of(name):
    return DummyVecEnv([lambda: seeded(name)])


def trainable():
    return {own.name: own.eval() for own in tf.trainable_variables()}


class OwnLstmPolicy:
    def __init__(self, sess, ob_space, ac_space, nbatch, nsteps, reuse=False):
        nenv = nbatch // nsteps
        X, M, S = (tf.placeholder(tf.float32, shape) for shape in ((nbatch, *ob_space.shape), [nbatch], [nenv, 8]))
        with tf.variable_scope("model", reuse=reuse):
            h, snew = lstm(batch_to_seq(X, nenv, nsteps), batch_to_seq(M, nenv, nsteps), S, "lstm1", nh=4)
            pi, vf = fc(seq_to_batch(h), "pi", ac_space.n), fc(seq_to_batch(h), "v", 1)
        self.pd = distributions.make_pdtype(ac_space).pdfromflat(pi)
        a0, v0 = self.pd.sample(), vf[:, 0]
        outputs = [a0, v0, snew, self.pd.neglogp(a0)]
        self.X, self.M, self.S, self.vf, self.initial_state = X, M, S, vf, np.zeros((nenv, 8), np.float32)
        self.step = lambda ob, state, mask: sess.run(outputs, {X: ob, S: state, M: mask})
        self.value = lambda ob, state, mask: sess.run(v0, {X: ob, S: state, M: mask})


class PolicyOf2017:
    """For A2C, or with `q` for ACER. Its layers end in ReLU unless told otherwise."""

    def __init__(self, sess, ob_space, ac_space, nenv, nsteps, nstack, reuse=False, q=False):
        self.X = X = tf.placeholder(tf.float32, (nenv * nsteps, ob_space.shape[0] * nstack))
        with tf.variable_scope("model", reuse=reuse):
            self.h = fc(X, "fc1", nh=8)
            pi, vf = fc(self.h, "pi", ac_space.n, act=lambda x: x), fc(self.h, "v", 1 + q, act=lambda x: x)
        vars(self).update({"pi": tf.nn.softmax(pi), "q": vf} if q else {"pi": pi, "vf": vf}, initial_state=[])
        outputs = [sample(pi), self.pi if q else vf[:, 0]]
        self.step = lambda ob, *_args, **_kwargs: (*sess.run(outputs, {X: ob}), [])
        self.value = lambda ob, *_args, **_kwargs: sess.run(outputs[1], {X: ob})


def test_ppo2_learns_with_a_stock_policy_class():
    def learn(env):
        return ppo2.learn(policy=policies.MlpPolicy, env=env, total_timesteps=960, gamma=0.0, **PPO | {"nsteps": 32})

    simple_test(lambda: DiscreteIdentityEnv(2, episode_len=10), learn, 0.8, n_trials=100)
    assert {"policy_loss", "total_timesteps"} < set(logger.read_csv("log/progress.csv"))


def test_the_earlier_ppo2_loads_its_checkpoints_of_plain_lists():
    model = ppo2.learn(policy=policies.MlpPolicy, env=batch_of("Pendulum-v0"), total_timesteps=0, **PPO)
    layers = ("pi_fc1", "pi_fc2", "pi", "vf_fc1", "vf_fc2", "vf")
    assert list(trainable()) == [*(f"model/{name}/{part}:0" for name in layers for part in "wb"), "model/logstd:0"]
    joblib.dump([np.full_like(own, index) for index, own in enumerate(trainable().values())], "00001")
    model.load("00001")
    assert [own.max() for own in trainable().values()] == list(range(13))


def test_a_users_recurrent_class_trains_in_a_loop_of_the_users(session):
    env = batch_of("CartPole-v0")
    spaces = {"ob_space": env.observation_space, "ac_space": env.action_space}
    sizes = {"nbatch_act": 1, "nbatch_train": 4, "nsteps": 4}
    model = ppo2.Model(policy=OwnLstmPolicy, **spaces, **sizes, ent_coef=0.0, vf_coef=0.5, max_grad_norm=0.5)
    with pytest.warns(UserWarning, match="only with the network's code"):
        model.save("before")
    before = trainable()
    *batch, states, _ = ppo2.Runner(env=env, model=model, nsteps=4, gamma=0.99, lam=0.95).run()
    model.train(1e-2, 0.2, *batch, states)
    assert all((own != before[name]).any() for name, own in trainable().items())
    assert model.step(env.reset(), model.initial_state, [False])[2].any()
    model.load("before")
    np.testing.assert_equal(trainable(), before)


@pytest.mark.parametrize("learn", [a2c.learn, acktr_disc.learn, acer_simple.learn])
def test_learners_of_2017_stack_frames_for_a_users_class(learn):
    def policy(sess, ob_space, ac_space, nenv, nsteps, nstack, reuse=False):
        return PolicyOf2017(sess, ob_space, ac_space, nenv, nsteps, nstack, reuse, q=learn is acer_simple.learn)

    model = learn(policy, batch_of("CartPole-v0"), 0, nsteps=4, total_timesteps=8)
    assert model.act_model.h.op.type == "Relu"
    assert trainable()["model/fc1/w:0"].shape == (16, 8) and trainable()["model/pi/b:0"].any()


def test_the_last_form_drops_settings_that_baselines_did_and_its_state_compares_with_a_list():
    from baselines.common.models import lstm

    with pytest.warns(UserWarning, match="clip_vf has no effect"):
        model = get_learn_function("ppo2")(
            network=lstm(4), env=batch_of("CartPole-v0"), total_timesteps=0, clip_vf=True, **PPO
        )
    assert (model.initial_state == []) is False


def test_the_earlier_trpo_and_a_savers_files(session):
    from baselines.ppo1.mlp_policy import MlpPolicy
    from baselines.trpo_mpi import trpo_mpi

    def policy_fn(name, ob_space, ac_space):
        return MlpPolicy(name=name, ob_space=ob_space, ac_space=ac_space, hid_size=4, num_hid_layers=1)

    env, seen = seeded("CartPole-v0"), {}
    env._max_episode_steps = 30  # So that every segment has a whole episode.
    pi = trpo_mpi.learn(
        env, policy_fn, timesteps_per_batch=64, cg_iters=2, max_iters=1, callback=lambda a, b: seen.update(a, **b)
    )
    assert seen["__builtins__"]["len"] is len
    assert seen["logger"].get_dir() == logger.get_dir()
    assert seen["seg"]["ep_rets"] == seen["seg"]["ep_lens"] == seen["rewbuffer"] != []
    trained = trainable()
    assert trained["pi/pol/final/bias:0"].any()
    U.save_state("saved/model")
    assert tf.train.latest_checkpoint("saved") == "saved/model"
    session.run(tf.global_variables_initializer())
    U.load_state("saved/model")
    np.testing.assert_equal(trainable(), trained)

    segment = next(trpo_mpi.traj_segment_generator(pi, env, 60, stochastic=True))
    trpo_mpi.add_vtarg_and_adv(segment, 1.0, 1.0)
    assert segment["tdlamret"][0] == pytest.approx(segment["ep_rets"][0]) and segment["new"][segment["ep_lens"][0]]


def test_the_earlier_ddpg_trains_the_objects_that_it_is_given():
    from baselines.ddpg import training
    from baselines.ddpg.memory import Memory
    from baselines.ddpg.models import Actor, Critic
    from baselines.ddpg.noise import AdaptiveParamNoiseSpec

    memory = Memory(limit=100, action_shape=(1,), observation_shape=(3,))
    off = dict.fromkeys(("render", "render_eval", "normalize_returns", "popart"), False)
    counts = dict.fromkeys(("nb_epochs", "nb_epoch_cycles", "nb_train_steps", "nb_eval_steps", "reward_scale"), 1)
    rates = dict.fromkeys(("critic_l2_reg", "actor_lr", "critic_lr", "gamma"), 0.01)
    parts = {"actor": Actor(1, layer_norm=True), "critic": Critic(layer_norm=True), "memory": memory}
    rest = {"param_noise": AdaptiveParamNoiseSpec(), "action_noise": None, "normalize_observations": True}
    agent = training.train(
        seeded("Pendulum-v0"),
        nb_rollout_steps=8,
        batch_size=4,
        clip_norm=None,
        **off,
        **counts,
        **rates,
        **parts,
        **rest,
    )
    assert trainable()["critic/dense_1/kernel:0"].shape == (65, 64) and trainable()["actor/dense_2/bias:0"].any()
    agent.store_transition(np.zeros(3), agent.pi(np.zeros(3))[0], 1.0, np.zeros(3), False)
    assert memory.nb_entries == 9


def test_distributions_bear_out_their_samples():
    distributions.validate_probtype(distributions.DiagGaussianPdType(2), np.array([-0.2, 0.3, 0.4, -0.5]))

    class Wrong(distributions.BernoulliPdType):
        def pdclass(self):
            return type("Pd", (distributions.BernoulliPd,), {"entropy": lambda pd: tf.zeros_like(pd.logits[:, 0])})

    with pytest.raises(AssertionError, match="entropy is 0"):
        distributions.validate_probtype(Wrong(1), np.array([0.3]))


def test_hers_pieces_relabel_with_later_goals_and_normalise():
    from baselines.her.her_sampler import make_sample_her_transitions
    from baselines.her.normalizer import Normalizer
    from baselines.her.replay_buffer import ReplayBuffer

    sampler = make_sample_her_transitions("future", 4, lambda ag_2, g, info: (ag_2 == g)[:, 0] - 1.0)
    buffer = ReplayBuffer({"o": (4, 1), "ag": (4, 1), "g": (3, 1), "u": (3, 1)}, 6, 3, sampler)
    path = np.tile(np.arange(4.0)[:, None], (3, 1, 1))
    buffer.store_episode({"o": path, "ag": path, "g": np.full((3, 3, 1), 9), "u": path[:, :3]})
    batch = buffer.sample(500)
    assert (
        buffer.full and (batch["g"] >= batch["ag_2"]).all() and (batch["g"] == 9).mean() == pytest.approx(0.2, abs=0.06)
    )
    normalizer = Normalizer(1, default_clip_range=2)
    U.initialize()
    normalizer.update(np.array([4.0]))  # It starts with one sample of 0.
    normalizer.recompute_stats()
    assert normalizer.normalize(tf.constant([[4.0], [40.0]])).eval().tolist() == [[1], [2]]


def test_the_graphs_statistics_and_the_ranks_adam(session):
    from baselines.common.mpi_adam_optimizer import MpiAdamOptimizer
    from baselines.common.running_mean_std import TfRunningMeanStd

    statistics = TfRunningMeanStd(epsilon=0.0, scope="returns")
    for batch in ([1.0, 2.0], [6.0]):
        statistics.update(np.array(batch))
    assert session.run(tf.global_variables("returns")) == pytest.approx([3, 14 / 3, 3])
    x = tf.Variable([3.0, 4.0])
    U.initialize()
    for settings, expected in (({}, [3, 4]), ({"clip_as_given": False}, [0.6, 0.8])):
        optimizer = MpiAdamOptimizer(None, grad_clip=5, **settings)
        (gradient, _), *_ = optimizer.compute_gradients(U.sum(tf.square(x)), [x])
        np.testing.assert_allclose(gradient.eval(), expected, rtol=1e-6)


def test_gail_tfs_copy_saves_an_expert_and_records_it():
    from gailtf.baselines.ppo1.mlp_policy import MlpPolicy
    from gailtf.baselines.trpo_mpi import trpo_mpi
    from gailtf.dataset.mujoco import Mujoco_Dset

    def policy_fn(name, ob_space, ac_space, reuse=False):
        return MlpPolicy(name=name, ob_space=ob_space, ac_space=ac_space, reuse=reuse, hid_size=4, num_hid_layers=1)

    env, settings = seeded("Pendulum-v0"), {"timesteps_per_batch": 20, "cg_iters": 1, "task_name": "expert"}
    trpo_mpi.learn(env, policy_fn, max_iters=1, ckpt_dir="saved", save_per_iter=1, **settings)
    path = trpo_mpi.learn(
        env, policy_fn, task="sample_trajectory", load_model_path="saved/expert-1", max_sample_traj=2, **settings
    )
    assert Path(path).is_file() and Mujoco_Dset(expert_path=path).num_transition == 40


def test_with_mpi_runs_a_function_on_each_rank():
    from baselines.common import mpi_util
    from baselines.common.tests.test_with_mpi import with_mpi

    @with_mpi(timeout=120)
    def on_ranks():
        from mpi4py import MPI

        comm = MPI.COMM_WORLD
        means = mpi_util.mpi_weighted_mean(comm, {"a": [(10, 2), (19, 1)][comm.rank]})
        Path(f"rank{comm.rank}").write_text(f"{means} {mpi_util.get_local_rank_size(comm)}")

    on_ranks()
    assert [Path(f"rank{rank}").read_text() for rank in (0, 1)] == ["{'a': 13.0} (0, 2)", "{} (1, 2)"]

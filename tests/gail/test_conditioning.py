import functools
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from gymnasium import spaces

import gail
from baselines_repro import UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.ppo1.mlp_policy import MlpPolicy
from gail import vae
from gail.conditioning import VecConditioned
from tests.gail.motion import SMALL, SPEEDS, Cart, drive, write_styles
from tests.support import Rows, batch_of, new_default_graph

policy_fn = functools.partial(MlpPolicy, hid_size=[16])


def test_the_discriminator_compares_steps_with_the_demonstration_that_they_were_to_imitate():
    gail.save_demonstrations("steady.npz", [np.full((3 + n, 1), n) for n in range(3)])
    env = VecConditioned(batch_of(Cart), gail.Mujoco_Dset("steady.npz"), [[10], [11], [12]], seed=[0])
    seen = [env.reset()]
    for _ in range(40 * 12):
        observations, _, (done,), _ = env.step(np.zeros((1, 1)))
        assert not done or env.final_observations[0][1] == seen[-1][0, 1]
        seen.append(observations)
    seen = np.concatenate(seen[:-1])
    episodes = seen[:, 1].reshape(12, 40)
    assert (episodes == episodes[:, :1]).all() and set(episodes[:, 0]) == {10, 11, 12}
    np.testing.assert_array_equal(env.expert_steps(env.take_history(), seen)[0], seen[:, 1:] - [10, 0])


def test_an_episode_draws_its_embedding_and_starts_from_a_pose_of_its_clip():
    class Posed(Cart):
        def start_from(self, motion):
            return motion

    clips = [vae.Clip("", np.full((2, 1), n), motion=np.array([[n + 0.25], [n + 0.5]])) for n in (0, 5)]
    encoder = SimpleNamespace(posterior=lambda states: (states[0] * 1.0, [0.1]))
    env = VecConditioned(batch_of(Posed), vae.StateDataset(clips, 2).for_gail(), encoder, seed=[0])
    poses, z = np.concatenate([env.reset() for _ in range(300)]).T
    assert set(poses) == {0.25, 0.5, 5.25, 5.5} and np.std(z - poses // 1) == pytest.approx(0.1, rel=0.15)


@pytest.mark.parametrize(("shape", "most"), [(None, -np.log(1e-8)), (1, 10)])
def test_a_sure_discriminators_reward_is_finite_and_if_conditional_capped(shape, most):
    session = new_default_graph()
    classifier = gail.TransitionClassifier(Cart(), 4, state_only=True, embedding_shape=shape)
    session.run(tf.global_variables_initializer())
    session.run(classifier.get_trainable_variables()[-1].assign([100]))
    assert classifier.get_reward(np.zeros(1 + (shape or 0))).item() == pytest.approx(most)


def test_the_discriminator_sees_only_its_entries_and_the_embedding():
    session, task = new_default_graph(), Cart()
    task.observation_space = spaces.Box(-9, 9, (3,))
    classifier = gail.TransitionClassifier(task, 4, state_only=True, embedding_shape=1, entries=[1])
    session.run(tf.global_variables_initializer())
    changes = classifier.get_reward(np.eye(4)) != classifier.get_reward(np.zeros((4, 4)))
    assert changes.ravel().tolist() == [False, True, False, True]
    with pytest.raises(UsageError, match="Each of entries"):
        gail.TransitionClassifier(task, entries=[3], scope="other")


@pytest.mark.parametrize(("noise", "least", "most"), [(0, 0.95, 1), (2, 0.55, 0.8)])
def test_noise_keeps_the_discriminator_unsure(noise, least, most):
    """The two sides are two deviations apart, so with noise of two, the best guess is right 69% of the time."""
    session, sides = new_default_graph(), [(np.full((256, 1), side), None) for side in (-3.0, 3.0)]
    classifier = gail.TransitionClassifier(Cart(), 8, state_only=True, noise=noise)
    classifier._prepare(session, Ranks(), seed=0)
    np.random.seed(0)
    losses = [classifier._train(*sides, 0.02) for _ in range(60)]
    assert least < np.mean(losses[-10:], axis=0)[-2:].mean() <= most


@pytest.mark.parametrize(
    ("generator", "settings"),
    [(gail.trpo_mpi, {"max_kl": 0.03}), (gail.ppo_mpi, {"optim_stepsize": 3e-3, "optim_epochs": 4})],
)
def test_the_policy_follows_the_embedding_from_states_alone(generator, settings):
    write_styles("styles.npz", 4, speeds=(-1, 3), actions=False)
    Rows()
    new_default_graph()
    classifier = gail.TransitionClassifier(Cart(), 16, lr_rate=1e-2, state_only=True, embedding_shape=(1,))
    settings = settings | {"timesteps_per_batch": 400, "g_step": 1, "d_step": 4, "gamma": 0.8, "lam": 0.8, "seed": 0}
    dataset, z = gail.Mujoco_Dset("styles.npz"), [[-1], [1]] * 4
    pi = generator.learn(Cart(), policy_fn, classifier, dataset, embedding_z=z, max_timesteps=12_000, **settings)
    slow, fast = (drive(lambda seen, z=z: pi.act(False, np.append(seen, z))[0], 0)[0][10:].mean() for z in (-1, 1))
    assert slow < 0 and fast > 2
    rewards = classifier.get_reward([[-1], [3]], embedding_z=[1]), classifier.get_reward([[-1, 1], [3, 1]])
    assert (rewards[0] == rewards[1]).all() and rewards[0][0] < rewards[0][1]


@pytest.mark.parametrize("space", [Cart.action_space, spaces.Discrete(4, start=-1)])
def test_the_policy_can_start_as_the_action_decoder(space):
    write_styles("styles.npz", 1)
    clips = vae.load_demonstrations("styles.npz").clips
    if isinstance(space, spaces.Discrete):
        clips = [clip._replace(actions=np.sign(clip.actions).astype(int)) for clip in clips]
    Rows()
    model = vae.learn(vae.StateDataset(clips), 30, seed=0, lr=1e-2, **SMALL)
    new_default_graph()
    env = Cart()
    env.action_space = space
    classifier = gail.TransitionClassifier(env, 8, state_only=True, embedding_shape=3)
    dataset = gail.Mujoco_Dset("styles.npz") if space is Cart.action_space else vae.StateDataset(clips).for_gail()
    pi = gail.trpo_mpi.learn(env, vae.policy_from(model), classifier, dataset, embedding_z=model.encoder, max_iters=0)
    for clip in clips:
        z = model.encoder.get_laten_vector(clip.states)
        actions = [pi.act(False, np.append(state, z))[0] for state in clip.states[::5]]
        np.testing.assert_allclose(
            np.ravel(actions), model.action_decoder.predict(clip.states[::5], z)[:, 0], atol=1e-4
        )


@pytest.mark.parametrize(
    ("shape", "z", "message"),
    [
        (2, None, "needs the embedding_z"),
        (None, [1, 2], "embedding_shape=2"),
        (2, np.zeros((3, 2)), f"each of the {len(SPEEDS)} demonstrations"),
        (2, [np.nan, 0], "NaN"),
    ],
)
def test_embeddings_that_do_not_fit(shape, z, message):
    write_styles("styles.npz", 1)
    classifier = gail.TransitionClassifier(Cart(), 8, embedding_shape=shape)
    with pytest.raises(UsageError, match=message):
        gail.trpo_mpi.learn(Cart(), policy_fn, classifier, gail.Mujoco_Dset("styles.npz"), embedding_z=z, max_iters=1)

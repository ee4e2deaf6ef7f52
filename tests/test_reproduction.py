"""The properties that every algorithm must have. A new algorithm joins by a line in ALGORITHMS.

HER needs a task with goals, so it has them in tests/her.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

import baselines_repro.moac
import deepq_branching  # noqa: F401
from baselines_repro.common.tf_util import make_session
from baselines_repro.common.vec_env import SubprocVecEnv, VecFrameStack, VecNormalize
from baselines_repro.core.checkpoints.archive import read_archive, write_archive
from baselines_repro.core.envs import catalogue
from baselines_repro.core.training.attaching import attached
from baselines_repro.core.training.loop import Hook
from baselines_repro.ppo2.microbatched_model import MicrobatchedModel
from baselines_repro.run import get_learn_function
from gail import save_demonstrations
from tests.support import Rows, assert_all_close, assert_all_equal, batch_of, new_default_graph, variables
from tests.tasks import FindTheSquare, SteeredSquare, pong


class Algorithm(NamedTuple):
    settings: dict  # for a short run that still trains
    networks: tuple
    task: str = "CartPole-v1"
    images: Callable = FindTheSquare
    envs: int = 1
    variants: tuple = ()  # more settings under which a run must resume


SMALL_LSTM = {"network": "lstm", "nlstm": 8}
REPLAY = {"learning_starts": 10, "batch_size": 8, "buffer_size": 40}
CYCLES = {"nb_epoch_cycles": 2, "nb_rollout_steps": 8, "nb_train_steps": 3}
BRANCHING = {"hiddens_common": [8], "hiddens_actions": [8], "hiddens_value": [8], "eval_freq": 1, "n_eval_episodes": 1}
ALGORITHMS = {
    "ppo2": Algorithm(
        {"nsteps": 16, "nminibatches": 1, "noptepochs": 2, "lr": 1e-3, "log_interval": 1},
        ("mlp", "cnn", "lstm", "cnn_lnlstm"),
        envs=2,
        variants=(SMALL_LSTM,),
    ),
    "a2c": Algorithm({"nsteps": 8}, ("mlp", "cnn", "lstm", "cnn_lnlstm"), envs=2, variants=(SMALL_LSTM,)),
    "acktr": Algorithm({"nsteps": 2}, ("mlp", "cnn_small", "lstm", "cnn_lnlstm"), envs=2, variants=(SMALL_LSTM,)),
    "acer": Algorithm(
        {"nsteps": 4, "replay_start": 8, "buffer_size": 40, "replay_ratio": 1},
        ("mlp", "cnn", "lstm", "cnn_lnlstm"),
        envs=2,
        variants=({**SMALL_LSTM, "true_states": True},),
    ),
    "reinforce": Algorithm({"episodes_per_update": 1}, ("mlp", "cnn_small")),
    "trpo_mpi": Algorithm({"timesteps_per_batch": 16, "max_kl": 0.01}, ("mlp", "cnn_small")),
    "ppo1": Algorithm({"timesteps_per_actorbatch": 16, "optim_batchsize": 8, "optim_epochs": 2}, ("mlp", "cnn")),
    "gail": Algorithm({"timesteps_per_batch": 16, "g_step": 2, "expert_path": "expert.npz"}, ("mlp",)),
    "deepq": Algorithm(
        {**REPLAY, "hiddens": [8], "target_network_update_freq": 15, "exploration_final_eps": 0.5},
        ("mlp", "cnn", "conv_only"),
        variants=({"prioritized_replay": True, "param_noise": True},),
    ),
    "sac": Algorithm(
        {**REPLAY, "layers": [8]}, ("mlp", "cnn"), "Pendulum-v1", SteeredSquare, variants=({"action_noise": "ou_0.3"},)
    ),
    "td3": Algorithm(
        {**REPLAY, "layers": [8], "train_freq": 4, "gradient_steps": 3, "action_noise": "normal_0.1"},
        ("mlp", "cnn"),
        "Pendulum-v1",
        SteeredSquare,
        variants=({"action_noise": "ou_0.3"},),
    ),
    "ddpg": Algorithm(
        {**CYCLES, "batch_size": 8, "buffer_size": 40, "num_hidden": 8, "step_in_task_units": True},
        ("mlp",),
        "Pendulum-v1",
        SteeredSquare,
        envs=2,
        variants=({"noise_type": "ou_0.3", "normalize_returns": True, "popart": True},),
    ),
    "bdq": Algorithm({**REPLAY, **BRANCHING}, ("mlp", "cnn_small"), "Reacher3DOF-v0", SteeredSquare),
    "moac": Algorithm({"horizon": 16, "episodes_per_iteration": 1, "batch_size": 8}, (), "BlockSlide2D-v1"),
}
WITH_MICROBATCHES = {"ppo2": MicrobatchedModel}
NETWORKS = [(alg, network) for alg in ALGORITHMS for network in ALGORITHMS[alg].networks]


def learn_with(alg, **kwargs):
    if alg == "gail":
        shape = kwargs["env"].observation_space.shape
        save_demonstrations("expert.npz", [np.random.default_rng(0).random((40, *shape))], [np.arange(40) % 2])
    return get_learn_function(alg)(**{"network": "mlp", "seed": 0, **ALGORITHMS[alg].settings, **kwargs})


def assert_differ(first, second):
    assert any(not np.array_equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize("alg", WITH_MICROBATCHES)
def test_microbatches(alg):
    def weights_after(steps, **kwargs):
        session = new_default_graph()
        get_learn_function(alg)(
            network="mlp", env=batch_of("CartPole-v1"), nsteps=32, total_timesteps=steps, seed=0, **kwargs
        )
        return variables(session)

    plain = weights_after(32)
    assert_differ(plain, weights_after(0))
    assert_all_close(
        weights_after(32, model_fn=functools.partial(WITH_MICROBATCHES[alg], microbatch_size=2)), plain, 1e-5
    )


@pytest.mark.parametrize(
    ("alg", "network"),
    NETWORKS,
)
def test_serialization(alg, network):
    observation = FindTheSquare().reset(seed=1)[0]

    def train_and_describe(**settings):
        with tf.Graph().as_default(), make_session().as_default() as session:
            model = learn_with(
                alg, network=network, env=batch_of(ALGORITHMS[alg].images, ALGORITHMS[alg].envs), **settings
            )
            model.save("model")
            recurrent = {} if model.initial_state is None else {"S": model.initial_state, "M": [False]}
            actions = [model.step(observation, **recurrent)[0] for _ in range(400)]
            # Like their originals, these two save no optimiser.
            return variables(session, trainable=alg in ("sac", "td3")), [np.mean(actions), np.std(actions)]

    saved = train_and_describe(total_timesteps=64)
    policy = baselines_repro.load("model")
    loaded = train_and_describe(total_timesteps=0, seed=1, load_path="model")
    assert_all_equal(loaded[0], saved[0])
    np.testing.assert_allclose(loaded[1], saved[1], atol=0.25)
    from_file = policy.predict([observation] * 400, deterministic=False)[0]
    np.testing.assert_allclose([from_file.mean(), from_file.std()], saved[1], atol=0.25)


@pytest.mark.parametrize("alg", ALGORITHMS)
def test_coexistence(alg):
    env, models, sessions = batch_of(ALGORITHMS[alg].task), [], []
    for seed in (1, 2):
        sessions.append(make_session(make_default=True, graph=tf.Graph()))
        models.append(learn_with(alg, env=env, total_timesteps=0, seed=seed))
    observation = env.reset()[0]
    assert all(model.step(observation)[0][0] in env.action_space for model in models)
    assert_differ(*map(variables, sessions))


@pytest.mark.parametrize("alg", ALGORITHMS)
def test_a_second_model_in_one_graph_leaves_the_first_alone(alg):
    session, env = new_default_graph(), batch_of(ALGORITHMS[alg].task)
    learn_with(alg, env=env, total_timesteps=32).save("first")
    first = variables(session, trainable=False)
    learn_with(alg, env=env, total_timesteps=32, load_path="first").save("second")
    assert_all_close(variables(session, trainable=False), first, atol=0)
    assert read_archive("first")["variables"].keys() == read_archive("second")["variables"].keys()


@pytest.mark.parametrize(
    ("alg", "on_pong"),
    [*((alg, False) for alg in ALGORITHMS), ("ppo2", True), ("deepq", True)],
)
def test_environment_after_learn(alg, on_pong):
    env = SubprocVecEnv([pong if on_pong else functools.partial(catalogue.make, ALGORITHMS[alg].task)])
    learn_with(alg, network="cnn" if on_pong else "mlp", env=env, total_timesteps=32)
    assert env.reset()[0] in env.observation_space
    env.close()
    assert [process.exitcode for process in env.ps] == [0]


class Interrupt(Hook):
    def on_update(self, loop, stats):
        if loop.updates == loop.total_updates // 2:
            write_archive("state", loop.state_dict())
            loop.stop()


class Resume(Hook):
    def on_start(self, loop):
        loop.load_state_dict(read_archive("state"))


class Record(Hook):
    def __init__(self):
        self.history = []

    def on_update(self, loop, stats):
        self.history.append((dict(stats), [episode["r"] for episode in loop.env_runner.episodes]))


COMPILED = [
    (alg, None, None, {"compile_updates": True}) for alg in ("ppo2", "a2c", "acer", "deepq", "sac", "td3", "ddpg")
]
VARIANTS = [
    (alg, None, lambda env: VecFrameStack(env, 2), own) for alg in ALGORITHMS for own in ALGORITHMS[alg].variants
]
NORMALIZED = [
    (alg, "Reacher-v4", VecNormalize, {}) for alg in ALGORITHMS if alg not in ("acer", "deepq", "gail", "moac")
]


@pytest.mark.parametrize(
    ("alg", "task", "wrap", "settings"),
    COMPILED + VARIANTS + NORMALIZED,
)
def test_resume(alg, task, wrap, settings):
    """With its plain settings, each algorithm is resumed through the command, in commands/test_resume.py."""

    def run(seed, *hooks):
        env = batch_of(task or ALGORITHMS[alg].task, 1 if task else ALGORITHMS[alg].envs, seed)
        session, record = new_default_graph(), Record()
        with attached(record, *hooks):
            learn_with(alg, env=wrap(env) if wrap else env, seed=seed, total_timesteps=128 * env.num_envs, **settings)
        return variables(session, trainable=False), record.history

    Rows()
    unbroken, history = run(0)
    _, first_part = run(0, Interrupt())
    resumed, second_part = run(99, Resume())
    assert first_part[-1][0] and second_part[-1][0], "Both parts must have trained."
    assert_all_equal(resumed, unbroken)
    assert first_part + second_part == history

"""DQN takes only legal actions. The task itself fails on any other."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

import baselines_repro
from baselines_repro import DQN, UsageError, deepq
from baselines_repro.common import tf_util
from baselines_repro.deepq.utils import ObservationInput
from tests.observations.tasks import Forbidding, ForbiddingByMethod
from tests.support import batch_of, new_default_graph, variables

SHORT = {"learning_starts": 10, "batch_size": 8, "target_network_update_freq": 10, "exploration_final_eps": 0.5}


def observations(*masks):
    return {"steps": np.ones((len(masks), 1), np.float32), "action_mask": np.int8(masks)}


MANY, STUCK = observations(*[[0, 1, 0, 1]] * 200), observations([1, 0, 0, 0], [0, 0, 0, 0])
EACH = observations(*np.eye(4))


@pytest.mark.parametrize("settings", [{}, {"param_noise": True}, {"compile_updates": True}])
def test_the_act_function_and_its_file(settings):
    session = new_default_graph()
    act = deepq.learn(batch_of(Forbidding), "mlp", 0, total_timesteps=60, hiddens=[8], **SHORT, **settings)
    assert all(np.isfinite(value).all() for value in variables(session, trainable=False).values())
    act.save("act.zip")
    for each in (act, deepq.load("act.zip")):
        assert each(EACH, stochastic=False).tolist() == [1, 2, 3, 4]
        counts = np.bincount(each(MANY, update_eps=1), minlength=5)
        assert counts[[1, 3]].sum() == 0
        assert counts[[2, 4]].min() > 70
        with pytest.raises(UsageError, match="observation 1 allows no action"):
            each(STUCK)
    policy = baselines_repro.load("act.zip", seed=0)
    assert set(policy.predict(MANY, deterministic=False)[0]) <= {2, 4}
    with pytest.raises(UsageError, match="allows no action"):
        policy.predict(STUCK)


@pytest.mark.parametrize("double_q", [True, False])
def test_the_target_is_the_best_legal_value(double_q):
    def q_func(inputs, num_actions, scope, reuse):
        assert list(inputs) == ["steps"]
        with tf.variable_scope(scope, reuse=reuse):
            return inputs["steps"] * tf.get_variable("q", initializer=[1.0, 2.0, 4.0, 8.0])

    new_default_graph()
    make_input, frozen = lambda name: ObservationInput(Forbidding.observation_space, name), tf.train.AdamOptimizer(0)
    train = deepq.build_train(make_input, q_func, 4, frozen, gamma=0.5, double_q=double_q)[1]
    tf_util.initialize()
    after = observations([1, 1, 1, 1], [1, 1, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0])
    errors = train(observations(*[[1, 0, 0, 0]] * 4), [0] * 4, [0] * 4, after, [0, 0, 1, 0], [1] * 4)
    assert errors.tolist() == [1 - 8 / 2, 1 - 2 / 2, 1, 1]


def test_the_class():
    model = DQN("MlpPolicy", Forbidding(), seed=0, **SHORT).learn(40)
    model.save("model.zip")
    for each in (model, DQN.load("model.zip")):
        assert each.predict(EACH)[0].tolist() == [1, 2, 3, 4]
        assert set(each.predict(MANY, deterministic=False)[0]) == {2, 4}
        np.testing.assert_array_equal(each.action_probability(EACH), np.eye(4))
        with pytest.raises(UsageError, match="allows no action"):
            each.predict(STUCK)


def test_a_task_with_a_method_for_its_mask():
    model = DQN("MlpPolicy", ForbiddingByMethod(), seed=0, **SHORT).learn(40)
    model.save("model.zip")
    for each in (model, baselines_repro.load("model.zip")):
        assert [each.predict(np.ones(1), action_masks=mask)[0] for mask in np.eye(4)] == [1, 2, 3, 4]
        with pytest.raises(UsageError, match="needs one to act"):
            each.predict(np.ones(1))
    assert model.act(np.ones((4, 1)), update_eps=1, action_masks=np.eye(4)).tolist() == [1, 2, 3, 4]
